"""One library with its default settings, run by the Python of its own environment.

    peer_process.py NAME DATABASE DIRECTORY [prepare] < QUESTIONS

Prints the CPU seconds of each question, and of the bare SDK call and query that answer it.
"""

import json
import sys
import time

MODEL = "gpt-4o"


def open_dail_sql(database, directory):
    from dail_sql import Dail

    dail = Dail(database, MODEL)
    return lambda question: dail.ask(question).rows


def open_langchain(database, directory):
    from langchain_classic.chains import create_sql_query_chain
    from langchain_community.utilities import SQLDatabase
    from langchain_openai import ChatOpenAI

    tables = SQLDatabase.from_uri(f"sqlite:///{database}")
    chain = create_sql_query_chain(ChatOpenAI(model=MODEL), tables)
    return lambda question: tables.run(chain.invoke({"question": question}))


def open_llamaindex(database, directory, **options):
    import os

    from llama_index.core import MockEmbedding, SQLDatabase
    from llama_index.core.query_engine import NLSQLTableQueryEngine
    from llama_index.llms.openai import OpenAI

    engine = NLSQLTableQueryEngine(
        SQLDatabase.from_uri(f"sqlite:///{database}"),
        llm=OpenAI(MODEL, api_base=os.environ["OPENAI_BASE_URL"]),
        embed_model=MockEmbedding(embed_dim=1),  # Required, but never called.
        **options,
    )
    return lambda question: engine.query(question).metadata["result"]


def open_llamaindex_rows_only(database, directory):
    return open_llamaindex(database, directory, synthesize_response=False)


def open_vanna(database, directory):
    from chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2 import ONNXMiniLM_L6_V2
    from openai import OpenAI
    from vanna.chromadb import ChromaDB_VectorStore
    from vanna.openai import OpenAI_Chat

    class Vanna(ChromaDB_VectorStore, OpenAI_Chat):
        def __init__(self, config):
            ChromaDB_VectorStore.__init__(self, config)
            OpenAI_Chat.__init__(self, OpenAI(), config)

        def log(self, *_, **__):
            pass

    ONNXMiniLM_L6_V2.DOWNLOAD_PATH = directory
    client = Vanna({"model": MODEL, "path": f"{directory}/store"})
    client.connect_to_sqlite(database)
    if "prepare" in sys.argv:
        for ddl in client.run_sql("SELECT sql FROM sqlite_master WHERE type = 'table'")["sql"]:
            client.add_ddl(ddl)
        for question, sql in SCRIPT.items():
            client.add_question_sql(question, sql)
        sys.exit()
    return lambda question: len(client.run_sql(client.generate_sql(question)))


def build_baselines(database):
    """The minimum work of any library: one call with a short prompt, and the query."""
    import sqlite3

    from openai import OpenAI

    client, connection = OpenAI(), sqlite3.connect(database)

    def call_model(question):
        messages = [{"role": "user", "content": question}]
        return client.chat.completions.create(model=MODEL, messages=messages)

    return {"call": call_model, "query": lambda q: connection.execute(SCRIPT[q]).fetchall()}


if __name__ == "__main__":
    name, database, directory = sys.argv[1:4]
    SCRIPT = json.load(sys.stdin)
    functions = {"ask": globals()[f"open_{name}"](database, directory)} | (
        build_baselines(database) if len(SCRIPT) > 1 else {}
    )
    durations = {key: [] for key in functions}
    for question in SCRIPT:  # Interleaved, so that system load affects all three equally.
        for key, function in functions.items():
            started = time.process_time()
            assert function(question)
            durations[key].append(time.process_time() - started)
    print(json.dumps(durations))
