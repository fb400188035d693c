"""Reaching models. `client.send` is the way in.

`models/` turns a name into a server and a key. `formats/` speaks each API. `repair/` mends
requests and replies, whatever their format.
"""
