"""`guardrail worker`. Each module serves the one before it:

process     starts and stops the whole, and serves the probes
faust_app   the Faust application: the group's signals, and batches of records
tenure      one assignment of partitions: reads back, commits, hands over
partition   routes one partition's records, and knows which are done
incoming    one answer's events, on their way to its gate
outgoing    what that gate emits, on its way to the topics
"""
