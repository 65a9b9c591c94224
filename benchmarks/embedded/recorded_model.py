"""A model that saves each completion, so that no request is answered twice across runs."""

import pickle
import sqlite3
import time
from hashlib import sha256

from dail_sql.models import open_model
from dail_sql.prompts.hints import remove_current_date


class RecordedModel:
    def __init__(self, name, store_path):
        self._model, self.seconds = open_model(name), 0.0
        self._store = sqlite3.connect(store_path, timeout=60, autocommit=True)
        self._store.execute("CREATE TABLE IF NOT EXISTS completions (key PRIMARY KEY, value)")

    def __getattr__(self, name):
        return getattr(self._model, name)

    def complete(self, request):
        fields = self.name, request.messages, request.reply_start, request.grammar
        key = sha256(remove_current_date(repr((*fields, request.temperature))).encode()).digest()
        query = "SELECT value FROM completions WHERE key = ?"
        if row := self._store.execute(query, [key]).fetchone():
            completion, seconds = pickle.loads(row[0])
        else:
            started = time.perf_counter()
            completion, seconds = self._model.complete(request), time.perf_counter() - started
            value = pickle.dumps((completion, seconds))
            self._store.execute("INSERT OR REPLACE INTO completions VALUES (?, ?)", [key, value])
        self.seconds += seconds
        return completion
