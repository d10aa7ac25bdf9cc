"""The command lines and answers of Slurm, from 22.05 on."""
