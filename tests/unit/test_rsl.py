import random

import pytest
from support.descriptions import essences

from gridherd.classad import parse
from gridherd.core.condor.completion import complete
from gridherd.core.condor.implied import Platform
from gridherd.dialects.gram import Context, GramError, arguments_of, describe, errors, translate
from gridherd.dialects.htcondor.submit import Description, Surroundings, expand
from gridherd.model.condor.ads import TextAd
from gridherd.model.settings import SitePolicy

CONTEXT = Context("ann", "/home/ann", "/jobs/7", "7")
PLATFORM = Platform("X86_64", "here")


def translated(rest, **site):
    rsl = rest if rest.lstrip("\ufeff").startswith("&") else f"&(executable=/bin/true){rest}"
    return translate(rsl, CONTEXT, SitePolicy("site", **site))


def job(rest, **site):
    return essences(translated(rest, **site).spec.ads)[0]


def refusal(rsl, **site):
    with pytest.raises(GramError) as caught:
        translate(rsl, CONTEXT, SitePolicy("site", **site))
    return caught.value


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def test_quoting_substitution_and_relative_paths():
    found = job(
        """&(rsl_substitution=(RUN $(HOME)/run)(RUN other)) (* a comment *)
        (Directory=$(RUN))("EXECUTABLE"=sim)(std_in=in.txt)(stderr=$(RUN)/err.txt)
        (arguments=plain "it's" 'a "b"' "" $(LOGNAME)#"!" a"b" ^/x//y/ '$(HOME)')
        (environment=(LIST "x;y")(PATH /opt/bin)(LD_LIBRARY_PATH /a))(library_path=/b /c)"""
    )
    assert found["arguments"] == ["plain", "it's", 'a "b"', "", "ann!", "a", "b", "x/y", "$(HOME)"]
    assert [found[name] for name in ("cmd", "in", "out", "err")] == [
        "/home/ann/run/sim",
        "/home/ann/run/in.txt",
        "/dev/null",
        "/home/ann/run/err.txt",
    ]
    wanted = {"LIST": "x;y", "PATH": "/opt/bin", "LD_LIBRARY_PATH": "/a:/b:/c", "HOME": "/home/ann"}
    assert found["environment"].items() >= wanted.items()


@pytest.mark.parametrize("rsl", ["\ufeff&(executable=a)\r\n(count=2)\r\n", "&(executable=a)\r(count=2)\r"])
def test_a_file_from_another_editor_reads_like_a_clean_one(rsl):
    assert translated(rsl).spec.ads == translated("&(executable=a)(count=2)").spec.ads


@pytest.mark.parametrize(
    ("rsl", "code", "place"),
    [
        (" \n", 42, None),
        ("&(count=1)", 81, None),
        ("(executable=a)", 48, (1, 1)),
        ("executable=a", 48, (1, 1)),
        ("+(&(executable=a))", 48, (1, 1)),
        ("&(executable=a)\n (count=)", 48, (2, 9)),
        ("&(executable=a)\n (count>1)", 48, (2, 3)),
        ("&(executable=a\n", 48, (1, 15)),
        ('&(executable="a)', 48, (1, 14)),
        ("&(executable=a) *", 48, (1, 17)),
        ("&(executable=a\0)", 48, None),
        ("&(executable=a)(Executable=b)", 48, (1, 17)),
        ("&(executable=$(home))", 39, (1, 14)),
        ("&(executable=$(HOME x))", 39, (1, 14)),
        ("&(executable=$(A))(rsl_substitution=(A a))", 39, (1, 14)),
        ("&(executable=a b)", 55, (1, 3)),
    ],
)
def test_bad_rsl_has_grams_number_and_a_place(rsl, code, place):
    error = refusal(rsl)
    assert (error.code, error.place) == (code, place)


@pytest.mark.parametrize(
    ("relation", "code"),
    [
        ("colour=red", 1),
        ("gass_cache=/a", 1),
        ("when_to_transfer_output=ON_EXIT", 1),
        ("restart=a", 138),
        ("count=0", 14),
        ("count=٣", 14),
        ("job_type=other", 19),
        ("job_type=mpi", 26),
        ("job_type=condor", 26),
        ("host_count=1)(count=2", 35),
        ("queue=long", 37),
        ("arguments=a (b c)", 50),
        ("arguments='$$(Name)'", 50),
        ("environment=(A 1 2)", 54),
        ("stdout=gsiftp://host/a", 65),
        ("min_memory=-1", 86),
        ("max_memory=1)(min_memory=2", 87),
        ("max_wall_time=1h", 102),
        ("two_phase=soon", 115),
        ("condorsubmit=(requirements True)", 134),
        ("condorsubmit=(request_disk '1\nrequirements = true')", 134),
        ("condorsubmit=(request_disk '1 +')", 134),
        ("scratch_dir=$(SCRATCH_DIRECTORY)", 146),
        ("username=bob", 167),
    ],
)
def test_an_attribute_that_cannot_be_honoured_is_refused(relation, code):
    error = refusal(f"&(executable=a)\n({relation})", queue="pool", allowed_overrides=("request_disk",))
    assert (error.code, error.place) == (code, (2, 2))


def test_an_override_is_refused_by_name():
    error = refusal("&(executable=a)(condorsubmit=(when_to_transfer_output ON_EXIT))")
    assert "'when_to_transfer_output' is not among the site's allowed_overrides" in str(error)


def test_an_allowed_override_is_text_and_adds_to_what_was_asked():
    ads = translated(
        '(requestDisk=1G)(condor_os=LINUX)(condorsubmit=(Requirements Fast)("+Note" \'"$(Cluster)"\'))',
        allowed_overrides=("request_disk", "requirements", "MY.Note"),
    ).spec.ads
    assert [ads.text(name, 0) for name in ("RequestDisk", "Note")] == ["1048576", '"$(Cluster)"']
    assert ads.text("Requirements", 0) == '((TARGET.OpSys == "LINUX")) && (Fast)'


def test_limits_on_size_depth_and_growth():
    doubling = "".join(f"(V{n + 1} $(V{n})$(V{n}))" for n in range(60))
    assert "grow to more" in str(refusal(f"&(rsl_substitution=(V0 a){doubling})"))
    assert "path is longer" in str(refusal(f"&(executable=a)(count=9)(stdout={'a' * errors.MAX_PATH})"))
    assert "nest more" in str(refusal("&(a=" + "(" * 5000))
    assert "longer than" in str(refusal("&(a=b)" + " " * errors.MAX_CHARACTERS))


def test_processes_write_files_of_their_own_that_are_joined():
    spec = translated("(count=2)(stdout=all)(stderr=all)").spec
    assert [(each["out"], each["err"]) for each in essences(spec.ads)] == [
        (f"/jobs/7/stdout.{n}",) * 2 for n in range(2)
    ]
    assert spec.grid.gram.stage_out == tuple((f"/jobs/7/stdout.{n}", "/home/ann/all") for n in range(2))


def test_a_single_job_is_one_process_with_cpus_for_all():
    (only,) = essences(translated("(job_type=single)(count=3)(xcount=2)").spec.ads)
    assert only["requestcpus"] == 6


def test_an_mpi_job_starts_through_the_sites_script():
    found = job("(job_type=mpi)(count=8)(host_count=2)(arguments=-n)", mpi_script="/site/mpi")
    assert (found["jobuniverse"], found["cmd"], found["arguments"]) == (11, "/site/mpi", ["/bin/true", "-n"])
    assert (found["maxhosts"], found["requestcpus"]) == (2, 4)


def test_what_the_stock_adapter_ignored_is_honoured():
    spec = translated("(max_time=5)(max_wall_time=90)(max_memory=64)(project=p17)(queue=long)").spec
    (found,) = essences(spec.ads)
    assert (found["maxruntime"], found["memory"], found["projectname"]) == (300, 64, "p17")
    assert spec.request.queues == ("long",)
    assert translated("(max_cpu_time=2)(xcount=4)").spec.request.resources == (("h_cpu", "30"),)


@pytest.mark.parametrize(
    ("facts", "is_removed"),
    [
        ({"JobStatus": "2", "EnteredCurrentStatus": "700", "MemoryUsage": "64"}, False),
        ({"JobStatus": "1", "EnteredCurrentStatus": "0"}, False),
        ({"JobStatus": "2", "EnteredCurrentStatus": "699"}, True),
        ({"MemoryUsage": "65"}, True),
        ({"RemoteUserCpu": "60", "RemoteSysCpu": "1"}, True),
    ],
)
def test_a_job_past_one_of_its_limits_is_removed(facts, is_removed):
    ads = translated("(max_time=5)(max_memory=64)(max_cpu_time=1)").spec.ads
    assert parse(ads.text("PeriodicRemove", 0)).holds(TextAd(facts), now=1000) == is_removed


@pytest.mark.parametrize(("site", "parent"), [({}, "/home/ann/tmp"), ({"scratch": "/scratch"}, "/scratch")])
def test_files_are_staged_through_scratch(site, parent):
    found = translated(
        """&(directory=$(SCRATCH_DIRECTORY))(scratch_dir=tmp)(executable=https://a/run)(two_phase=yes)
        (file_stage_in=(http://a/in in))(file_stage_out=(out file:///b/out))(file_clean_up=in)""",
        **site,
    )
    gram, scratch = found.spec.grid.gram, f"{parent}/gram_scratch_7"
    assert gram.stage_in == (("http://a/in", f"{scratch}/in"), ("https://a/run", "/jobs/7/executable"))
    assert gram.stage_out == ((f"{scratch}/out", "file:///b/out"),)
    assert (gram.scratch, gram.clean_up, found.two_phase) == (scratch, (f"{scratch}/in",), 60)


def test_files_are_checked_where_the_job_will_look():
    checks = translated("&(directory=run)(executable=sim)(stdin=in)").checks
    assert {check.code: check.path for check in checks} == {
        4: "/home/ann/run",
        5: "/home/ann/run/sim",
        11: "/home/ann/run/in",
    }


def test_a_description_reads_as_an_administrator_would_write_it():
    ads = translated(
        "(count=2)(stdout=all)(max_time=1)(condorsubmit=(should_transfer_files yes))",
        allowed_overrides=("should_transfer_files",),
    ).spec.ads
    assert set(describe(complete(ads, PLATFORM)).splitlines()) >= {
        "universe = vanilla",
        "executable = /bin/true",
        "output = /jobs/7/stdout.$(Process)",
        "should_transfer_files = YES",
        "when_to_transfer_output = ON_EXIT",
        "transfer_output = true",
        "+maxRunTime = 60",
        "queue 2",
    }


def test_any_text_survives_rsl_and_the_description():
    dice = random.Random(9)
    pieces = [*" \t\n\"'\\#;=,é(){}", "$x", "$(A)", "$ENV(HOME)", "$$x", "queue", "a", "b", "c"]
    here = Surroundings(lambda asked: ["0:"] * len(asked), "/", {}, "ann", 1, 0)
    for _ in range(100):
        words = ["".join(dice.choices(pieces, k=dice.randint(0, 3))) for _ in range(3)]
        a, b, c = (quoted(f"/{word}") for word in words)
        rsl = f"""&(executable={a})(directory={b})(stdout={c})(stdin={a})(project={b})(environment=(A {c}))
            (arguments={" ".join(map(quoted, words))})(count={dice.randint(1, 2)})(max_memory=9)
            (job_type={dice.choice(["single", "multiple", "mpi"])})(condor_os=LINUX)"""
        ads = complete(translated(rsl, mpi_script="/mpi").spec.ads, PLATFORM)
        assert arguments_of(ads)[-3:] == words
        again = expand(Description(text=describe(ads)), here).ads
        assert essences(complete(again, PLATFORM)) == essences(ads)


def test_damaged_rsl_is_a_job_or_a_gram_error():
    dice, outcomes = random.Random(9), set()
    whole = '&(executable=a)(count=2)(environment=(A $(HOME)#"b"))(scratch_dir=.)(condorsubmit=(rank 1))'
    for _ in range(500):
        at = dice.randrange(1, len(whole))
        rsl = whole[:at] + dice.choice(["", *"()$#\"'^=&*\0\udc80 a"]) + whole[at + dice.randint(0, 3) :]
        try:
            outcomes.add(bool(describe(translated(rsl, allowed_overrides=("rank",)).spec.ads)))
        except GramError as error:
            outcomes.add(error.code.name)
    assert outcomes >= {True, "BAD_RSL", "PARAMETER_NOT_SUPPORTED", "RSL_EVALUATION_FAILED"}


@pytest.mark.parametrize("pairs", ['(/x "{}a,b")', '(/x "{}a ")', "(/x {0}a/same)(/y {0}b/same)"])
def test_a_staged_file_that_cannot_travel_is_refused(pairs):
    site = {"shared_filesystem": False, "scratch": "/s"}
    rsl = f"&(executable=/bin/true)(file_stage_in={pairs})"
    assert "GRAM error 135" in str(refusal(rsl.format(""), **site))
    assert translated(rsl.format("/s/gram_scratch_7/"), **site).spec.gram.stage_in


def test_the_trace_says_that_the_sites_scratch_has_won():
    (ruling,) = translated("(scratch_dir=mine)", scratch="/s").spec.rulings
    assert ruling.effect == "its scratch directory is /s/gram_scratch_7, in place of its scratch_dir"
