"""Operations on a whole home: check, repair, back up, merge and prune."""
