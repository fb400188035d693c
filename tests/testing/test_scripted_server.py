from letscode import Image, Text
from letscode.testing import ScriptedModel, ScriptedServer


async def test_the_script_sees_text_and_images_as_they_were_sent(make_agent):
    picture = Image("iVBORw0KGgogYW5kIHNvIG9u", "image/png")
    with ScriptedServer(ScriptedModel("A cat.")) as server:
        agent = await make_agent(base_url=server.url, model="scripted", system="Be brief.")
        assert (await agent.prompt("What is it?", [picture])).text == "A cat."
    [request] = server.model.requests
    assert request.system.startswith("Be brief.")
    assert request.messages[-1].content == [Text("What is it?"), picture]
