"""Asking the user to approve a plan, which they may edit first."""

from letscode import UI, offer_draft


async def ask_approval(plan: str, mode: str, ui: UI) -> str | None:
    """Return what to tell the model once the user approves, or None if they do not."""
    options = {"y": f"Yes, carry it out in {mode} mode", "e": "Edit it", "n": "No, keep planning"}
    edited = ""
    while True:
        answer = await ui.select("Approve this plan?", options, detail=edited, format="markdown")
        if answer != "e":
            break
        if text := (await ui.edit(edited or plan) or "").strip():
            edited = "" if text == plan.strip() else text
    if answer != "y":
        if edited:
            offer_draft(ui, edited)  # The edits are not lost, and may be sent as a remark.
        return None
    if edited:
        return f"I edited the plan, and approve this version. Carry it out.\n\n{edited}"
    return "I approve the plan. Carry it out."
