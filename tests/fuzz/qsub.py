"""`qsub`, up to its job's start. The first line is the command line, and the rest is each file it names."""

from support.commands import output
from support.model import ALICE

from fuzz.furnished import cluster_on_loan, start_and_delete
from gridherd.core.admission import Submit, on_submit
from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.options import OPTIONS
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.model.invocation import FileContent, InputNeeded, Invocation
from gridherd.model.refusals import Refused

SEEDS = [
    "-b y -N one -cwd -j y -o node1:~/o,$JOB_ID -e e -i i -S /bin/sh -r y -notify echo a b",
    "-pe ring 2-4,8 -pe_alloc $fill_up -masterq all.q@node1 -q *.q@@big,all.q -R y -b y job",
    "-l h_rt=1:00:00,h_vmem=1.5G,lic=2,exclusive -soft -l h=node*&!(node2|x),a=lx-* -q low.q -b y job",
    "-t 1-10:3 -tc 2 -p -5 -P astro -A acct -hold_jid 1,x* -h -m abe -M a@b -w e -b y job",
    "-a 203001020304.05 -ckpt saver -c 0:5:0 -c sx -ac A=1,ENV:B=2 -dc A -v A='x,y',B -V -b y job",
    "job.sh a\n#!/bin/sh -e\n#$ -N 'a'\"b\" -l s_rt=5,h_cpu=9,h_core=0,gpu=0 # why\n#$ -wd /w -clear\necho",
    "-C #PBS -now y\n\ufeff#PBS -binding pe linear:1 -dl 1 -js 1 -shell n\r\necho\r\n",
    "-@ options -b y job\n# A comment\n-l mem_free=1M -terse\n-sync y -ar 0",
]
WORDS = [f" {flag} " for flag in OPTIONS]
WORDS += [f",{name}=" for name in "slots s_rt h_stack h_fsize h_data num_proc mem_total qname tmpdir".split()]
WORDS += "infinity nan 1e99 -1 0.0 0x10 2147483647 999999999999999999 NONE true [a-z] [!] (0-1) é ² ٣".split()


def accepts(text):
    line, _, content = text.partition("\n")
    with cluster_on_loan() as cluster:
        try:
            parsed = _parsed(tuple(line.split(" ")), FileContent(content), cluster)
            event = Submit(parsed.spec, ALICE, str(cluster.state.last_job_id), {}, parsed.validation == "e")
            id = on_submit(cluster.state, event, cluster.now).id
        except (CommandError, HelpWanted, Refused):
            return False
        cluster.run()
        if live := cluster.state.queued(id):
            assert cluster.spool.job(id).spec == live.spec
            output(cluster, f"qstat -j {id}")
            output(cluster, "qstat -xml -r")
        start_and_delete(cluster, id)
    return True


def _parsed(arguments, content, cluster):
    files = {}
    while True:
        invocation = Invocation(arguments, directory="/work", environment={"TZ": "UTC"}, files=files)
        try:
            return parse_qsub(invocation, cluster.hosts, cluster.now)
        except InputNeeded as needed:
            files[needed.path] = content
