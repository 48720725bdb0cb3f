"""Asks one question of one tool, for peers.py."""

import asyncio
import os
import sys
from functools import partial

MODEL = "gpt-4o"


def leadline(path, question):
    from leadline import Analyst

    with Analyst(path, f"openai:{MODEL}") as analyst:
        answer = analyst.ask(question)
    sys.exit(answer.status != "answered")


def langchain(path, question):
    from langchain_community.agent_toolkits import create_sql_agent
    from langchain_community.utilities import SQLDatabase
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model=MODEL, disable_streaming=True)
    database = SQLDatabase.from_uri(f"sqlite:///{path}")
    create_sql_agent(model, db=database, agent_type="tool-calling").invoke({"input": question})


def llamaindex(path, question, *, retriever=False):
    from llama_index.core import MockEmbedding, Settings, SQLDatabase
    from llama_index.core.indices.struct_store import SQLTableRetrieverQueryEngine
    from llama_index.core.objects import ObjectIndex, SQLTableNodeMapping, SQLTableSchema
    from llama_index.core.query_engine import NLSQLTableQueryEngine
    from llama_index.llms.openai import OpenAI

    Settings.llm = OpenAI(model=MODEL, api_base=os.environ["OPENAI_BASE_URL"])
    # Free embeddings flatter its start-up time, and leave the size of its prompt as it is.
    Settings.embed_model = MockEmbedding(embed_dim=8)
    database = SQLDatabase.from_uri(f"sqlite:///{path}")
    if retriever:
        tables = [SQLTableSchema(table_name=name) for name in database.get_usable_table_names()]
        index = ObjectIndex.from_objects(tables, SQLTableNodeMapping(database))
        engine = SQLTableRetrieverQueryEngine(database, index.as_retriever(similarity_top_k=7))
    else:
        engine = NLSQLTableQueryEngine(database)
    engine.query(question)


def vanna(path, question):
    from vanna import Agent, AgentConfig, User
    from vanna.core.registry import ToolRegistry
    from vanna.core.user import RequestContext, UserResolver
    from vanna.integrations.local.agent_memory import DemoAgentMemory
    from vanna.integrations.openai import OpenAILlmService
    from vanna.integrations.sqlite import SqliteRunner
    from vanna.tools import RunSqlTool

    class Anyone(UserResolver):
        async def resolve_user(self, request_context):
            return User(id="analyst")

    tools = ToolRegistry()
    tools.register_local_tool(RunSqlTool(sql_runner=SqliteRunner(path)), access_groups=[])
    unstreamed = AgentConfig(stream_responses=False)
    agent = Agent(OpenAILlmService(MODEL), tools, Anyone(), DemoAgentMemory(), config=unstreamed)

    async def converse():
        async for _ in agent.send_message(RequestContext(), question):
            pass

    asyncio.run(converse())


TOOLS = {
    "leadline": leadline,
    "langchain": langchain,
    "llamaindex": llamaindex,
    "llamaindex-retriever": partial(llamaindex, retriever=True),
    "vanna": vanna,
}

if __name__ == "__main__":
    tool, path, question = sys.argv[1:]
    TOOLS[tool](path, question)
