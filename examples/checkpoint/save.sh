#!/bin/sh
# `save.sh PID STATE` is the ckpt_command: it asks for a checkpoint, and exits with 0 once that is written.
rm -f "$2.saved"
kill -USR1 "$1" || exit
until [ -e "$2.saved" ]; do
    kill -0 "$1" || exit
    sleep 0.01
done
