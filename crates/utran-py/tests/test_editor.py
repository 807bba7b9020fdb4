"""The language server, as a real client meets it."""

import pytest
import pytest_lsp
from conftest import COMMAND, ROOT
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

URI = (ROOT / "fixtures/not saved.utran").as_uri()
FILE = lsp.TextDocumentIdentifier(URI)
TEXT = """// Of the tank.
data level
transaction Sample {
      begin  write levl takes measured("stored/coin.csv", "work")  commit
}
"""


@pytest_lsp.fixture(
    params=["neovim", "visual-studio-code"],
    config=pytest_lsp.ClientServerConfig([*COMMAND, "lsp", "--patterns", str(ROOT / "fixtures/patterns")]),
)
async def client(request, lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(lsp.InitializeParams(pytest_lsp.client_capabilities(request.param)))
    lsp_client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(URI, "utran", 1, TEXT)))
    await lsp_client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    yield
    await lsp_client.shutdown_session()


async def change(client, text):
    whole = [lsp.TextDocumentContentChangeWholeDocument(text)]
    client.text_document_did_change(lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(2, URI), whole))
    await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)


async def labels(client, line, character):
    items = await client.text_document_completion_async(lsp.CompletionParams(FILE, lsp.Position(line, character)))
    return [item.label for item in items]


async def test_a_slip_is_shown_completed_and_gone(client):
    [slip] = client.diagnostics[URI]
    assert (slip.code, str(slip.range)) == ("unknown-name", "3:19-3:23") and "level" in slip.message
    assert await labels(client, 3, 21) == ["level"]
    await change(client, TEXT.replace("levl", "level"))
    assert not client.diagnostics[URI]
    await change(client, "database { concurrency wa")
    assert {"wait_die", "wait_50"} <= set(await labels(client, 0, 25))


async def test_a_name_is_explained_found_and_renamed(client):
    await change(client, TEXT.replace("levl", "level"))
    use = lsp.Position(3, 21)
    hover = await client.text_document_hover_async(lsp.HoverParams(FILE, use))
    assert hover.contents.value == "data: data level\nOf the tank."
    [definition] = await client.text_document_definition_async(lsp.DefinitionParams(FILE, use))
    assert str(definition.range) == "1:5-1:10"

    edit = await client.text_document_rename_async(lsp.RenameParams(FILE, use, "depth"))
    assert [(str(it.range), it.new_text) for it in edit.changes[URI]] == [("1:5-1:10", "depth"), ("3:19-3:24", "depth")]
    with pytest.raises(JsonRpcException, match="no name"):
        await client.text_document_rename_async(lsp.RenameParams(FILE, lsp.Position(3, 8), "start"))


async def test_it_formats(client):
    options = lsp.FormattingOptions(tab_size=2, insert_spaces=True)
    [edit] = await client.text_document_formatting_async(lsp.DocumentFormattingParams(FILE, options))
    assert edit.new_text == TEXT.replace("      begin", "  begin")
