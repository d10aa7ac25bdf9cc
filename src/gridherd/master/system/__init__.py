"""What a master serves only in a system cluster. `opening` adds it to the master's application.

host_port  the port that hosts call            members    invitations, and joining
vouched    the users' calls that they carry    authority  the signer of their certificates
"""
