"""The words that `similarity` ignores, treats as the same, or gives little weight.

The lists are fixed. Counting words in a person's own notes would say little while there are few
notes, and would regroup the old notes whenever a new one arrives.
"""

FILLER = """
a about actually after again ah all also always am an and another answer answers any anything are
aren as at awesome be because been before being bro buddy but by can cannot cant cool could couldn d
damn did didn didnt do does doesn doesnt doing don done dont dude ever every far ffs first for
forget forgot from fuck fucking get getting god got great had has hasn have haven he hell here hey
hmm hmmm how i if im in instead into is isn it its jesus just keep keeps kept let lets like
literally ll lol m man maybe me more much must my need needs never no nope not nothing now of oh ok
okay omg on once one only or our out over please pls quite rather re really remember replies reply
response responses s said say saying says seriously she shit should shouldn so some sorry still stop
such sure t than thank thanks that the their them then there these they this those time times to
told too ugh uh uhh uhhh up us use used uses using ve very wait want was wasn way we well were what
when where which while who why will with without won would wtf wth yeah yep yes yet you your
"""

SYNONYMS = {
    "ran": "run",
    "wrote": "write",
    "written": "write",
    "broke": "break",
    "broken": "break",
    "made": "make",
    "removed": "delete",
    "remove": "delete",
    "incorrect": "wrong",
    **dict.fromkeys(("verbose", "wordy", "lengthy", "rambling", "winded"), "long"),
    **dict.fromkeys(("hallucinated", "hallucination", "fabricated", "invented"), "invent"),
}

VAGUE = """
add ahead back bad change code file fix give go going good help know look make new right see seem
something take tell thing think try work write wrong
"""
"""These are in so many complaints that sharing one says little."""

EVERYDAY = """
able above access account across act action agent agree allow almost along already alternative
amount answer anyone anyway anywhere api app appear apply approach appropriate area argument around
array ask assume attempt automatic available avoid away backend bar base basic behavior behaviour
believe below best better between big bit block body both bottom box branch break bring browser bug
build button call came care case catch cause certain chat check choice choose class claude clean
clear cli click client close codebase codex color column come command comment commit compare compile
complete component config configuration confirm confuse connect connection consider contain content
context continue conversation copy correct count couple cover crash create current custom data
database date day debug decide decision default define delete depend deploy describe description
design detail dev develop difference different dir direct directory display doc document
documentation down drop due during each earlier early easy edit either else empty enable end enough
ensure entire entry env environment error etc even event everything everywhere exact example exist
expect explain explanation extra fact fail failure false fast feature feel few field figure final
find fine finish flag flow focus folder follow form format forward found free front frontend full
function further future general generate git github given goal gone guess guide half hand handle
happen hard head header hear high him his hold home hook hope hour huge id idea ignore image
implement implementation import important improve include index info information initial input
inside install instruction integration interest interface issue item job json key kind label
language large last late later latest lead learn least leave left less level library limit line link
list little live load local location log logic login long lose lost lot low main manual many mark
match matter may md mean meant mention menu merge message method might mind minute miss mistake mode
model module moment most move multiple name near necessary next nice none normal note notice number
object obvious off often old open option order original other otherwise output outside own package
page parameter part particular pass past path pattern people per perfect phase pick piece place plan
plus point possible pr prefer present pretty prevent previous print probably problem proceed process
product production program project prompt proper propose provide provider public pull purpose push
put py query question quick random reach read ready real reason recent recommend record refer
reference relate release relevant repeat replace repo report repository request require requirement
resolve rest restart result return review rule run same save screen script search second section
select send sense sent separate server service session set setting setup several share short show
side similar simple since single size skip slow small solution solve someone sometimes soon sort
sound source specific stage start state status stay step store string structure stuff stupid style
suggest summary support suppose switch system tab table talk target task team terminal terrible test
text thought three through throw title today together took tool top total totally touch track true
ts turn twice two type ui under understand unit unless until update upon url useless user usual
valid validate value variable verify version via view walk warning watch web week weird went
whatever whether whole window wish within wonder word worse worth wouldn year
"""
"""Ordinary words of English and of programming. A word that is in no list counts as rare."""

CHINESE_FILLER = (
    "不要|不用|没有|怎么|为什么|什么|每次|总是|老是|一直|已经|还是|应该|需要|记得|忘记|之前|之后|以后"
    "|回答|回复|答案|使用|可以|这个|那个|这么|那么|一下|一点|说过|而不是|[的了吗呢啊吧你我请又再都就也还很太把"
    "是不要别没先在和这那个得给用过多点而但]"
)
CHINESE_SYNONYMS = {"跑": "运行", "啰嗦": "长", "罗嗦": "长", "冗长": "长", "删掉": "删除"}
