"""Every override of asyncua's server internals, made by subclassing.

asyncua gives the data types and their encodings, the security policies, the channel's handshake, the
standard address space, NodeSet import and browsing. Its request dispatcher has no injection point, and
costs several objects and a task switch per value, so dispatch, sessions and subscriptions are done here.
"""
