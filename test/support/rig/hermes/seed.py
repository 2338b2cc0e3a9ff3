"""Stores the conversation on standard input through Hermes's own store. Its API cannot add messages."""

import json
import sys

from hermes_state import SessionDB

seed = json.load(sys.stdin)
store = SessionDB()
store.create_session(seed["id"], seed["source"])
if seed.get("title"):
    store.set_session_title(seed["id"], seed["title"])
store.replace_messages(seed["id"], seed["messages"])
store.close()
