"""Later work. There are two verbs for it: `enqueue` a job now, or put an alarm's time in a row.

Either way our tables hold the truth, and a job only says "look at this row now".
"""
