"""Who gets in, and how much of the master they may hold. `guard` is what every request passes.

listener      the TCP port               identity   the caller, and what they may do
certificates  its TLS certificate        keyring    tokens
connections   limits on connections      accounts   the machine's users and groups
allowances    limits on each user        doorway    a connection's first moment
"""
