from letscode.testing import RecordingUI, ScriptedModel


async def test_another_instance_is_named_only_while_it_is_open(make_agent):
    async def start():
        ui = RecordingUI()
        agent = await make_agent(ScriptedModel(), ui=ui)
        await agent.prompt("hello")
        return agent, "Another letscode is at work" in ui.text

    (first, told_first), (second, told_second) = await start(), await start()
    await first.close()
    await second.close()
    _, told_third = await start()
    assert (told_first, told_second, told_third) == (False, True, False)
