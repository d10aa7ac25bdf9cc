def test_a_machine_joins_with_the_line_that_invite_prints(site, head):
    site.join("node1")
    assert {host["name"]: host["closed"] for host in head.json("status")["hosts"]} == {
        "head": None,
        "node1": None,
    }
