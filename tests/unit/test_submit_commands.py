"""From submit commands to attributes. The expected values are those of real HTCondor's `-dry-run`."""

import os
import re
from pathlib import Path

import pytest
from support.submit_files import Expanded

from gridherd.classad import parse
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.submit import SubmitError, plain
from gridherd.dialects.htcondor.submit.command_line import parse_options

RETRIED = "NumJobCompletions > JobMaxRetries || ExitCode is"


@pytest.fixture(autouse=True)
def _in_a_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("res").mkdir()
    Path("job.sh").write_text("#!/bin/sh\n")
    Path("dos.sh").write_bytes(b"#!/bin/sh\r\n")


def expanded(lines, **how):
    return Expanded("executable = job.sh\n" + lines.replace(" ;; ", "\n"), **how)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("", 'Cmd="HERE/job.sh" ;; Iwd="HERE" ;; Arguments="" ;; TransferOut=false ;; RequestMemory='),
        (
            "initialdir=res ;; log=l ;; output=o",
            'Cmd="HERE/job.sh" ;; UserLog="HERE/res/l" ;; Out="o" ;; TransferOut=',
        ),
        ("executable=sh ;; Transfer_Executable=False", 'Cmd="sh" ;; TransferExecutable=false ;; ImageSize=0'),
        ("shell=echo hi > x", "Cmd=\"/bin/sh\" ;; Arguments=\"-c echo' 'hi' '>' 'x\""),
        (r"arguments=a  \"b\" c\d", r'Args="a \"b\" c\\d" ;; Arguments='),
        ("arguments=\"'a b'\" ;; environment=B=1 2;A=", "Arguments=\"a' 'b\" ;; Environment=\"A= B=1' '2\""),
        ('getenv=v*, !VX ;; environment="VB=own"', 'Environment="VA=1 VB=own"'),
        ("getenv=True", 'Environment="HOME=/h VA=1 VB=2 VX=3"'),
        ("request_memory=1500KB ;; request_disk=1.5G", "RequestMemory=2 ;; RequestDisk=1572864"),
        ("RequestMemory=512.0 ;; request_disk=2 gb", "RequestMemory=512 ;; RequestDisk=2097152"),
        ("request_memory=max({1,X})*2", "RequestMemory=max({ 1,X }) * 2 ;; RetryRequestMemory="),
        ("request_memory=1G, 2G", "RequestMemory=1024 ;; RetryRequestMemory={ 2048 }"),
        ("retry_request_memory=2G,8000", "RetryRequestMemory={ 2048,8000 }"),
        (
            "request_gpus=1 ;; request_Licence=3 ;; request_x=",
            "RequestGPUs=1 ;; RequestLicence=3 ;; Requestx=",
        ),
        (
            "+RequestMemory=77 ;; request_memory=99 ;; +E= ;; +B=seven",
            "RequestMemory=77 ;; E=undefined ;; B=seven",
        ),
        (r'MY.Q="say \"hi\" c:\dir" ;; +I=7 ;; MY.C=$(MY.I)+1', r'Q="say \"hi\" c:\\dir" ;; C=7 + 1'),
        ("max_retries=3", f"OnExitRemove={RETRIED} 0 ;; JobMaxRetries=3 ;; OnExitHold=false"),
        (
            "success_exit_code=2 ;; retry_until=9",
            f"OnExitRemove={RETRIED} JobSuccessExitCode || ExitCode is 9",
        ),
        (
            "retry_until=a?b:c ;; on_exit_remove=d",
            f"OnExitRemove={RETRIED} 0 || (a ? b : c) || d ;; JobMaxRetries=2",
        ),
        ("periodic_hold=NumJobStarts>5 ;; requirements=", "PeriodicHold=NumJobStarts > 5 ;; Requirements="),
        ("checkpoint_exit_code=85", "SuccessCheckpointExitCode=85 ;; WantFTOnCheckpoint=true"),
        ("when_to_transfer_output=on_exit_or_evict", 'ShouldTransferFiles="YES"'),
        ("should_transfer_files=no", 'ShouldTransferFiles="NO" ;; WhenToTransferOutput='),
        (
            'transfer_output_files=a, b/ ,c ;; transfer_output_remaps="a = b"',
            'TransferOutput="a,b/,c" ;; TransferOutputRemaps="a = b"',
        ),
        ('transfer_output_files=""', 'TransferOutput=""'),
        (
            "priority=2+3 ;; kill_sig=2 ;; notification=Error",
            'JobPrio=5 ;; KillSig="SIGINT" ;; JobNotification=3',
        ),
        ("accounting_group=physics", 'AcctGroup="physics" ;; AccountingGroup="physics.alice"'),
        ("concurrency_limits=net, DB:2", 'ConcurrencyLimits="db:2,net"'),
        ("hold=true", "JobStatus=5 ;; HoldReasonCode=15"),
        ("deferral_time=time()+60", "DeferralTime=time() + 60 ;; DeferralWindow=0"),
        ("universe=Parallel ;; machine_count=3 ;; output=o.$(Node)", 'MinHosts=3 ;; Out="o.#pArAlLeLnOdE#"'),
        ("universe=local ;; use_x509userproxy=false", 'JobUniverse=12 ;; KillSig="SIGTERM"'),
    ],
)
def test_commands_become_attributes(lines, expected):
    environment = {"HOME": "/h", "VA": "1", "VB": "2", "VX": "3", "BASH_FUNC_f%%": "() {\n:\n}"}
    ads = expanded(lines, environment=environment).ads
    wanted = dict(pair.split("=", 1) for pair in expected.replace("HERE", os.getcwd()).split(" ;; "))
    assert {name: ads.text(name, 0) or "" for name in wanted} == wanted
    assert all(parse(text).text == text for text in ads.common.values())


def test_memory_can_grow_by_steps_up_to_a_limit():
    ads = expanded("retry_request_memory_increase=1G ;; retry_request_memory_max=2500").ads
    texts = {name.lower(): parse(text) for name, text in ads.common.items()}
    following = [
        texts["retryrequestmemory"].evaluate(texts | {"requestmemory": n}, now=0) for n in (1000, 2024)
    ]
    assert following == [2024, 2500]


def test_sizes_count_the_program_and_what_is_sent_to_it():
    Path("big.exe").write_bytes(bytes(1_234_567))
    Path("res/a").write_bytes(bytes(5_000_000))
    Path("in").write_bytes(b"x")
    job = expanded("executable=big.exe ;; transfer_input_files=res, nosuch, http://x/y ;; input=in")
    assert [job.values(name) for name in ("ImageSize", "DiskUsage", "TransferInputSizeMB")] == [
        [1206],
        [6090],
        [6],
    ]


def test_only_what_varies_is_kept_for_each_proc_and_files_are_asked_about_once():
    job = expanded(
        "arguments=$(Process) ;; priority=$(Step)*0 ;; transfer_input_files=in.$(Process) ;; queue 500"
    )
    assert job.ads.varying.keys() == {"Args", "TransferInput"}
    assert [len(questions) for questions in job.asked] == [503]


def test_a_random_directory_is_the_same_in_each_attribute():
    for number in range(50):
        Path(f"res/{number}").mkdir()
    job = expanded("b=res ;; a=$(b) ;; initialdir=$(a)/$RANDOM_INTEGER(0,49) ;; log=l ;; queue 5")
    assert job.values("UserLog") == [f"{directory}/l" for directory in job.values("Iwd")]


def test_a_spooled_job_waits_for_its_files_and_then_for_its_owner():
    job = expanded("", spool=True)
    assert job.values("HoldReasonCode") == [16]
    assert "CompletionDate" in job.texts("LeaveJobInQueue")[0]


def test_the_manual_lists_what_is_refused_or_has_no_effect():
    page = (Path(__file__).parents[2] / "docs/compatibility.md").read_text()
    listed = page.partition("`-capabilities`.")[2].partition("\n#")[0].split("no effect")
    assert [re.findall(r"`(\w+)`", part) for part in listed] == [plain.REFUSED, plain.IGNORED]


def test_warnings():
    lines = "outptu=typo ;; request_cpu=2 ;; job_lease_duration=5 ;; requirements=Disk>1"
    lines += " ;; +Owner=1 ;; queue 2 a from seq 0 |"
    assert not expanded(lines).warnings
    assert [warning.partition(". ")[0] for warning in expanded(lines.replace("seq 0", "seq 2")).warnings] == [
        "job_lease_duration has no effect in gridherd",
        "your Requirements expression refers to TARGET.Disk",
        "request_cpu is not a valid submit keyword, did you mean request_cpus?",
        "Owner is left out: the server sets it",
        "the line 'outptu = typo' was unused by condor_submit",
        "the line 'request_cpu = 2' was unused by condor_submit",
        "the Queue variable 'a' was unused by condor_submit",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("executable=", "No 'executable' parameter"),
        ("executable=nosuch", "Can't access executable file nosuch: No such file"),
        ("executable=dos.sh", "script with CRLF"),
        ("initialdir=job.sh", "No such directory: .*/job.sh"),
        ("request_memory=1GiB", "Parse error in expression: \n\tRequestMemory = 1GiB"),
        ("request_disk=99999999999999T", "too large"),
        ("+Bad=two words", "Parse error"),
        ("+a.b=1", "not a valid name"),
        ("requirements=a) || (b", "Parse error"),
        ('arguments=a "b"', "The full arguments you specified were"),
        ("universe=standard", "'Standard' is not a supported universe"),
        ("universe=nosuch", "I don't know about the 'nosuch' universe"),
        ("universe=parallel", "No machine_count specified"),
        (
            "container_image=docker://debian ;; executable=/nosuch",
            "gridherd does not support container_image",
        ),
        ("cron_minute=5", "gridherd does not support cron_minute"),
        ("should_transfer_files=maybe", r"invalid value \(maybe\)"),
        ("transfer_input_files=a ;; should_transfer_files=NO", "you disabled should_transfer_files"),
        ("when_to_transfer_output=ON_EXIT_OR_EVICT ;; should_transfer_files=IF_NEEDED", "incompatible"),
        ("notification=sometimes", "Notification must be"),
        ("hold=maybe", "hold=maybe is invalid, must eval to a boolean"),
        ("priority=abc", "must eval to an integer"),
        ("kill_sig=SIGNONE", "invalid signal SIGNONE"),
        ("concurrency_limits=a-b", "Invalid concurrency limit 'a-b'"),
        ("deferral_time=-1", "non-negative"),
        ("max_materialize=-1", "negative"),
    ],
)
def test_a_bad_command_is_named_with_its_line(line, message):
    with pytest.raises(SubmitError, match=f"(?s)^on Line 2 of job.sub: .*{message}"):
        expanded(line)


def test_the_command_line():
    options = parse_options(
        ["--terse", "a=1 2", "x.sub", "-a", "b=2", "-batch", "my batch", "-q", "in", "p", "q"]
    )
    assert (options.style, options.variables, options.queue) == ("terse", {"a": "1 2"}, "in p q")
    assert expanded("", appended=options.appended).values("JobBatchName") == ["my batch"]
    assert parse_options(["-append", "Queue 3", "./a=b.sub"]).queue == "3"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-remote host", "-remote is not supported"),
        ("-nosuch", "Unrecognized option"),
        ("-a", "-append requires another argument"),
        ("a.sub b.sub", "only one submit file"),
        ("-dry-run job.sub", "No submit filename was provided"),
        ("-maxjobs few", "not a valid value"),
    ],
)
def test_a_bad_command_line(words, message):
    with pytest.raises(CommandError, match=message):
        parse_options(words.split())
