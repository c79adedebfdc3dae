"""Which text counts as a secret. The keys here are invented, in each provider's format."""

import json

import pytest

from afterword_common.masking import Masker

RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6"
HEX = "0123456789abcdef" * 2
PREFIXES = """
    sk-ant-api03- sk-proj- sk_live_ rk_test_ whsec_ GOCSPX- ya29. 1//0g AIza ghp_ github_pat_ glpat-
    glrt- xoxb- xapp-1- hf_ npm_ pypi- gsk_ xai- pplx- r8_ tvly- nvapi- dop_v1_ shpat_ sq0atp- sbp_
    sb_secret_ lin_api_ ntn_ figd_ dckr_pat_ hvs. glsa_ PMAK- sntrys_ ATATT3x AGE-SECRET-KEY-1
    tskey-auth- pscale_pw_ dp.st.prd. LTAI AKID re_a1B2c3D4_ 123456789:AAb
"""
KEYS = [
    *(prefix + RANDOM for prefix in PREFIXES.split()),
    *(prefix + HEX for prefix in ("dapi", "key-", "SK")),
    f"SG.{RANDOM[:22]}.{RANDOM}",
    f"whsec_{RANDOM[:16]}+{RANDOM}/x==",
]


def test_the_keys_of_common_providers_are_masked_whole():
    masker = Masker([])
    assert [key for key in KEYS if masker.text(f"Use {key}.") != "Use [masked]."] == []
    assert masker.count == len(KEYS)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"API_KEY=sk-{RANDOM}", "API_KEY=[masked]"),
        (f"AccountKey={RANDOM}==", "AccountKey=[masked]"),
        ("my password: swordfish, please", "my password: [masked] please"),
        ("secret: super_secret_key", "secret: [masked]"),
        (
            f"https://hooks.slack.com/services/T0/{RANDOM}",
            "https://hooks.slack.com/services/[masked]",
        ),
        (rf"one\nsk-{RANDOM}", r"one\n[masked]"),
    ],
)
def test_a_secret_is_counted_once(text, masked):
    masker = Masker([])
    assert (masker.text(text), masker.count) == (masked, 1)


def test_source_code_that_names_a_secret_is_left_alone():
    code = """
        accessToken: string;
        const token = await sign(user);
        private_key = load_key("a.pem")
        refreshToken: result.refreshToken,
        password: Option<String>,
        echo $npm_config_global_cache_folder
    """
    assert Masker([]).text(code) == code


def test_a_calls_arguments_stay_json():
    masked = Masker([]).value('{"command":"export TOKEN=abc"}')
    assert json.loads(masked) == {"command": "export TOKEN=[masked]"}
    assert json.loads(Masker([]).value('{"password": 123456}')) == {"password": "[masked]"}
    assert "123" not in Masker([r'"ssn": "\d+"']).value('{"ssn": "123"}')
