"""The page of `gridherd simulate --report`: one file, with no script and nothing to fetch.

`page` has the text and the tables, `plots` says what each plot shows, and `drawing` makes SVG of that.
"""
