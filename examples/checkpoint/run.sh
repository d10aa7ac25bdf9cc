#!/bin/sh
# Moves a computation across three hosts. Run it as: gridherd sandbox --hosts 3 -- sh run.sh
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$scripts/chain.py" "$scripts/save.sh" .
rounds=${1:-8000000}

cat > chain.ckpt <<END
ckpt_name        chain
interface        application-level
ckpt_command     sh save.sh \$job_pid \$ckpt_dir/\$job_id
clean_command    rm -f \$ckpt_dir/\$job_id \$ckpt_dir/\$job_id.saved
ckpt_dir         $work
when             xsmr
END
qconf -Ackpt chain.ckpt
qconf -aattr queue ckpt_list chain all.q

calm=$(qsub -terse -cwd -v PATH -q '*@node3' -N calm chain.py "$rounds")
job=$(echo "exec python3 chain.py $rounds \"\$SGE_CKPT_DIR/\$JOB_ID\"" | qsub -terse -cwd -v PATH -ckpt chain -N moved)
for host in node1 node2; do
    until grep -qs " on $host " "moved.o$job"; do sleep 0.05; done
    gridherd drain "$host"
done

gridherd wait "$job" "$calm"
gridherd show "$job"
cat "moved.o$job"
[ "$(tail -n 1 "moved.o$job")" = "$(cat "calm.o$calm")" ]
echo "That is the answer of the undisturbed run."
