"""What admission adds to any client's ads, and what a match then puts in."""

from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.classad import parse, quote
from gridherd.core.condor.completion import complete
from gridherd.core.condor.implied import Platform
from gridherd.model.condor.ads import ProcAds, TextAd
from gridherd.model.condor.columns import from_columns
from gridherd.model.condor.match_macros import expand
from gridherd.model.condor.rounding import rounded_up
from gridherd.model.refusals import Refused

PLATFORM = Platform("X86_64", "login")
CLAUSES = {
    "ARCH": '(TARGET.Arch == "X86_64")',
    "SYSTEM": '(TARGET.OpSys == "LINUX")',
    "DISK": "(TARGET.Disk >= RequestDisk)",
    "MEMORY": "(TARGET.Memory >= RequestMemory)",
    "SHARED": "(TARGET.FileSystemDomain == MY.FileSystemDomain)",
    "SENT": "(TARGET.HasFileTransfer)",
}


def completed(**texts):
    return complete(ProcAds(1, {"Cmd": '"/bin/true"', **texts}), PLATFORM).common


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ({}, "ARCH && SYSTEM && DISK && MEMORY && (SHARED || SENT)"),
        ({"ShouldTransferFiles": '"yes"'}, "ARCH && SYSTEM && DISK && MEMORY && SENT"),
        ({"ShouldTransferFiles": '"NO"', "RequestMemory": "0"}, "ARCH && SYSTEM && DISK && SHARED"),
        (
            {"Requirements": 'Memory > 100 || Arch == "ppc64le"'},
            '(Memory > 100 || Arch == "ppc64le") && SYSTEM && DISK && MEMORY && (SHARED || SENT)',
        ),
        (
            {"Requirements": "TARGET.OpSysAndVer && Disk && HasFileTransfer"},
            "(TARGET.OpSysAndVer && Disk && HasFileTransfer) && ARCH && DISK && MEMORY",
        ),
        (
            {
                "JobUniverse": "12",
                "Requestlicence": "3",
                "RequestGPUs": "1",
                "RequestCpus": "2",
                "RequestX": "0",
            },
            "ARCH && SYSTEM && DISK && MEMORY && (TARGET.Cpus >= RequestCpus) && "
            "(TARGET.GPUs >= RequestGPUs) && (TARGET.licence >= Requestlicence)",
        ),
        (
            {"ShouldTransferFiles": '"YES"', "TransferInput": '"a, HTTP://x/y,b/http://c"'},
            "ARCH && SYSTEM && DISK && MEMORY && (TARGET.HasFileTransfer && "
            'stringListIMember("http",TARGET.HasFileTransferPluginMethods))',
        ),
        (
            {"JobUniverse": "7", "requestmemory": "5", "RequestKind": '"a.*"'},
            "ARCH && SYSTEM && DISK && MEMORY && regexp(RequestKind,TARGET.Kind)",
        ),
    ],
)
def test_implied_requirements(texts, expected):
    for name, clause in CLAUSES.items():
        expected = expected.replace(name, clause)
    assert completed(**texts)["Requirements"] == expected


def test_strings_become_expressions_where_the_table_says():
    ad = completed(
        PeriodicRemove='"time()-QDate>Limit"', RequestCpus='"4"', Rank='""', Note='"a+b"', Limit="Other"
    )
    assert [ad[name] for name in ("PeriodicRemove", "RequestCpus", "Rank", "Note", "Limit")] == [
        *("time() - QDate > Limit", "4", "0.0", '"a+b"', "Other")
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"Cmd": '"a"', "Requirements": '"Memory >"'}, "Requirements is not an expression"),
        ({"Cmd": '"a"', "ShouldTransferFiles": '"maybe"'}, "ShouldTransferFiles must be one of"),
        ({}, "needs a Cmd"),
    ],
)
def test_bad_ads_are_refused(texts, message):
    with pytest.raises(Refused, match=message):
        complete(ProcAds(1, texts), PLATFORM)


@pytest.mark.parametrize(
    ("requirements", "gets_default", "needs_one"),
    [
        ('OpSys == "WINDOWS"', True, True),
        ('Memory > 1 && ("winnt51" == TARGET.OpSys || OpSysAndVer =?= "WINDOWS601")', True, True),
        ('regexp("^WIN.OWS",OpSys)', True, True),
        ('stringListMember(OpSys,"WINNT51,WINNT60")', True, True),
        ('OpSys == "LINUX" || OpSys == "WINDOWS"', True, False),
        ('member(OpSys,{ "WINDOWS","LINUX" })', True, False),
        ('OpSys != "WINDOWS"', False, False),
        ('!(OpSys == "WINNT51") && Machine == "windows"', False, False),
        ('OpSys == "Darwin"', False, False),
    ],
)
def test_a_job_aimed_at_windows_has_an_nt_domain(requirements, gets_default, needs_one):
    ads = ProcAds(1, {"Cmd": '"a"', "Requirements": quote(requirements)})
    by_default = complete(ads, PLATFORM._replace(nt_domain="SITE"))
    assert by_default.text("NTDomain", 0) == ('"SITE"' if gets_default else None)
    assert completed(Requirements=requirements, ntdomain='"OWN"')["ntdomain"] == '"OWN"'
    with pytest.raises(Refused, match="needs an NTDomain") if needs_one else nullcontext():
        assert not complete(ads, PLATFORM).has("ntdomain")


def test_sizes_are_rounded_and_an_undefined_request_follows_them():
    ad = completed(RequestMemory="undefined", DiskUsage="6089", ExecutableSize="1206")
    assert [ad[name] for name in ("DiskUsage", "DiskUsage_RAW", "ImageSize", "ImageSize_RAW")] == [
        *("7500", "6089", "1250", "1206")
    ]
    assert parse(ad["RequestMemory"]).evaluate(TextAd(ad), now=0) == 2
    assert [rounded_up(size) for size in (0, 1, 4, 6, 9, 11, 49, 51, 123, 4999)] == [
        0,
        1,
        4,
        7,
        10,
        12,
        50,
        75,
        125,
        5000,
    ]


@pytest.mark.parametrize(
    ("out", "err", "expected"),
    [
        ("out", "/dev/null", ("out", "/dev/null", "a = b")),
        (
            "res/o",
            "res/e;",
            ("_condor_stdout", "_condor_stderr", r"_condor_stdout=res/o;_condor_stderr=res/e\;;a = b"),
        ),
        ("res/both", "res/both", ("_condor_stdout", "_condor_stdout", "_condor_stdout=res/both;a = b")),
    ],
)
def test_a_spooled_jobs_streams_get_safe_names(out, err, expected):
    ad = completed(Out=quote(out), Err=quote(err), TransferOutputRemaps='"a = b"', HoldReasonCode="16")
    assert tuple(parse(ad[name]).constant for name in ("Out", "Err", "TransferOutputRemaps")) == expected


CHOICES = {
    "Requirements": ['"Arch > 1"', "FileSystemDomain || Cpus", "true", "TARGET.Memory >= RequestMemory"],
    "ShouldTransferFiles": ['"YES"', '"no"'],
    "RequestCpus": ["2", "undefined", '"1"'],
    "RequestMemory": ["0", "X"],
    "RequestDisk": ["undefined"],
    "RequestFoo": ["1", '"x"'],
    "DiskUsage": ["6089", "X"],
    "SuccessCheckpointExitCode": ["85"],
    "Out": ['"res/o"', '"o"'],
    "HoldReasonCode": ["16", "15"],
}


@given(
    st.fixed_dictionaries(
        {name: st.tuples(*[st.sampled_from([None, *texts])] * 2) for name, texts in CHOICES.items()}
    )
)
def test_completing_is_idempotent_and_the_same_for_a_proc_alone(columns):
    given_ads = from_columns(2, {"Cmd": '"a"', **columns})
    ads = complete(given_ads, PLATFORM)
    assert complete(ads, PLATFORM) == ads
    for proc in range(2):
        texts = ads.common | ads.own(proc)
        assert texts == completed(**given_ads.common, **given_ads.own(proc))
        assert all(parse(text).text == text for text in texts.values())


MACHINE = TextAd({"OpSys": '"LINUX"', "Cpus": "4", "Odd": quote('" + $$(Cpus) \\')})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"$$(OpSys) $$(NoSuch:other) $$([ProcId + 40]) $$([TARGET.Cpus])"', '"LINUX other 42 4"'),
        (r'"$$([strcat(\"a\",1)]) $$(DOLLARDOLLAR) $$(a b) $$(Cpus"', '"a1 $$ $$(a b) $$(Cpus"'),
        ('strcat("$$(Odd)",X)', r'strcat("\" + $$(Cpus) \\",X)'),
    ],
)
def test_match_macros(text, expected):
    assert expand(text, TextAd({"ProcId": "2"}), MACHINE, 0) == expected


@pytest.mark.parametrize("inside", ["NoSuch", "ProcId", "[1+]", "[nosuch]"])
def test_a_match_macro_without_a_value_gives_htcondors_reason(inside):
    with pytest.raises(ValueError, match="Cannot expand") as raised:
        expand(f'"$$({inside})"', TextAd({"ProcId": "2"}), MACHINE, 0)
    assert str(raised.value) == f"Cannot expand $$ expression ({inside})."


SOME_TEXTS = {
    "Args": ['"1"', '"2"'],
    "Out": ['"/a/out"', '"out"'],
    "HoldReasonCode": ["16", "1"],
    "Requirements": ["Memory > 1", '"Disk"', '""'],
    "requestmemory": ["0", "undefined", '""'],
    "ExecutableSize": ["1", "2000"],
    "WantTransferPluginMethods": ['"ftp"', '"s3"'],
}
some_ads = st.fixed_dictionaries({name: st.sampled_from(texts) for name, texts in SOME_TEXTS.items()})


@given(st.lists(some_ads, min_size=2, max_size=6), st.sets(st.sampled_from(list(SOME_TEXTS))))
def test_a_cluster_is_completed_alike_whatever_came_before_it(clusters, absent):
    for cluster in clusters:
        texts = {name: text for name, text in cluster.items() if name not in absent}
        # Procs that differ are always completed afresh.
        afresh = complete(ProcAds(2, {"Cmd": '"/bin/true"', **texts}, {"Own": ("1", "2")}), PLATFORM)
        assert list(completed(**texts).items()) == list(afresh.common.items())
