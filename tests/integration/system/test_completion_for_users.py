"""What Tab offers where there are several users and machines."""

from support.system import USERS

ANN, BEN, *_ = USERS


def offers(machine, typed, user):
    words = {"COMP_WORDS": f"gridherd {typed} ", "COMP_CWORD": str(typed.count(" ") + 2)}
    printed = machine.sh("gridherd", user, _GRIDHERD_COMPLETE="bash_complete", **words)
    return printed.replace("plain,", "").split()


def test_users_are_offered_their_own_jobs_and_root_the_machines(head):
    for user in ANN, BEN, ANN:
        head.sh("qsub -h -b y true", user)
    assert offers(head, "show", ANN) == ["3", "1"]
    assert offers(head, "show", BEN) == ["2"]
    assert offers(head, "host remove", "root") == ["head"]
