"""One team of agents in each framework, on the provider of `provider.py`.

`boss` asks `left` and `right` at once. `left` asks `leaf`, whose tool `refund` needs an approval. At least one of them
streams. Each module `in_FRAMEWORK` has `job_for(url, folder)`, which gives the function for `serve`.
"""

ANSWER = "boss(left(leaf(paid)),right())"
REQUESTS = {"boss": 2, "left": 2, "right": 1, "leaf": 2}
FRAMEWORKS = ["pydantic_ai", "openai_agents", "langgraph"]
