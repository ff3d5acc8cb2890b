"""The judgment track: turns an editor's recorded rulings into tasks, and grades a model's answers.

A record has a vault of Markdown notes. Some notes are captures, which list candidate claims, each promoted to
a note or declined. Tasks of the `agree` family ask for those rulings. Tasks of the `outcome` family ask
whether the sources support the promoted claims. Tier `t1` shows the capture alone, and `t2` also the notes
around it.

Start at record.py, and then read tasks.py.
"""
