//! The language server for `.utran` files. It answers one message at a time, each from the whole text.
//!
//! This crate is internal to utran and has no stable API.

mod document;
mod project;
mod text;

use std::collections::HashMap;
use std::error::Error;
use std::path::{Path, PathBuf};

use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;
use utran::Loader;

use self::document::{Document, Location};
use self::project::Buffers;

struct Server<'a> {
    loader: &'a dyn Fn(&Path) -> Loader,
    protocols: Vec<&'a str>,
    documents: HashMap<lsp::Uri, Document>,
    open: Buffers,
}

type Refusal = (ErrorCode, String);

/// Serves an editor on the standard streams, until it says to stop. `loader` gives the loader for the file at a path.
pub fn serve(loader: &dyn Fn(&Path) -> Loader, protocols: &[String]) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Full },
        "completionProvider": { "triggerCharacters": ["."] },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": true,
        "documentFormattingProvider": true,
    }))?;
    let mut server = Server {
        loader,
        protocols: protocols.iter().map(String::as_str).collect(),
        documents: HashMap::new(),
        open: Buffers::default(),
    };
    for message in &connection.receiver {
        let replies = match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(Request { id, method, params }) => vec![match server.answer(&method, params) {
                Ok(result) => Response::new_ok(id, result).into(),
                Err((code, message)) => Response::new_err(id, code as i32, message).into(),
            }],
            Message::Notification(notification) => {
                server.handle_notification(notification).into_iter().flatten().map(Message::from).collect()
            }
            Message::Response(_) => Vec::new(),
        };
        replies.into_iter().try_for_each(|reply| connection.sender.send(reply))?;
    }
    drop(connection);
    Ok(threads.join()?)
}

impl Server<'_> {
    /// Handles a notification, and returns the new diagnostics if a text has changed.
    fn handle_notification(&mut self, Notification { method, params }: Notification) -> Option<Vec<Notification>> {
        let (uri, version, text) = match method.as_str() {
            "textDocument/didOpen" => {
                let opened = read::<lsp::DidOpenTextDocumentParams>(params).ok()?.text_document;
                (opened.uri, Some(opened.version), Some(opened.text))
            }
            "textDocument/didChange" => {
                use lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument as Whole;
                let lsp::DidChangeTextDocumentParams { text_document, mut content_changes } = read(params).ok()?;
                let Whole(whole) = content_changes.pop()? else { return None };
                (text_document.text_document_identifier.uri, Some(text_document.version), Some(whole.text))
            }
            "textDocument/didClose" => {
                (read::<lsp::DidCloseTextDocumentParams>(params).ok()?.text_document.uri, None, None)
            }
            _ => return None,
        };
        self.open.set(&path(&uri), text);
        let mut published = vec![self.refresh(uri.clone(), version)];
        let changed = self.documents.get(&uri);
        let is_affected = |(other, document): &(&lsp::Uri, &Document)| {
            **other != uri && (document.is_in_a_project() || changed.is_some_and(|it| it.has_part(&path(other))))
        };
        let affected = Vec::from_iter(self.documents.iter().filter(is_affected).map(|(other, _)| other.clone()));
        published.extend(affected.into_iter().map(|other| self.refresh(other, None)));
        Some(published)
    }

    /// Reads a document anew, or forgets it if it has been closed, and returns its diagnostics.
    fn refresh(&mut self, uri: lsp::Uri, version: Option<i32>) -> Notification {
        let path = path(&uri);
        self.documents.remove(&uri);
        let document = self.open.get(&path).map(|text| Document::new(&path, text.into(), &self.open, self.loader));
        let diagnostics = document.as_ref().map(Document::diagnostics).unwrap_or_default();
        self.documents.extend(document.map(|document| (uri.clone(), document)));
        let published = lsp::PublishDiagnosticsParams { uri, version, diagnostics };
        Notification::new("textDocument/publishDiagnostics".into(), published)
    }

    fn answer(&self, method: &str, params: Value) -> Result<Value, Refusal> {
        let place = || {
            let lsp::TextDocumentPositionParams { text_document, position } = read(params.clone())?;
            Ok((self.document(&text_document.uri)?, position, text_document.uri))
        };
        let locations = |own: lsp::Uri, found: Vec<Location>| {
            let uri = |file: PathBuf| Url::from_file_path(file).ok().map(|url| lsp::Uri(url.into()));
            let located = |(file, range): Location| {
                Some(lsp::Location { uri: file.map_or_else(|| Some(own.clone()), uri)?, range })
            };
            Vec::from_iter(found.into_iter().filter_map(located))
        };
        match method {
            "textDocument/completion" => {
                place().map(|(document, at, _)| json!(document.completions(at, &self.protocols)))
            }
            "textDocument/hover" => place().map(|(document, at, _)| json!(document.hover(at))),
            "textDocument/definition" => {
                place().map(|(document, at, uri)| json!(locations(uri, Vec::from_iter(document.definition(at)))))
            }
            "textDocument/references" => {
                let context = read::<lsp::ReferenceParams>(params.clone())?.context;
                place().map(|(document, at, uri)| {
                    json!(locations(uri, document.references(at, context.include_declaration)))
                })
            }
            "textDocument/rename" => {
                let (document, at, uri) = place()?;
                let name = read::<lsp::RenameParams>(params.clone())?.new_name;
                let edits = document.rename(at, &name).map_err(|why| (ErrorCode::RequestFailed, why))?;
                Ok(json!({ "changes": { uri.0: edits } }))
            }
            "textDocument/formatting" => {
                Ok(json!(self.document(&read::<lsp::DocumentFormattingParams>(params)?.text_document.uri)?.format()))
            }
            _ => Err((ErrorCode::MethodNotFound, format!("`{method}` is not supported"))),
        }
    }

    fn document(&self, uri: &lsp::Uri) -> Result<&Document, Refusal> {
        self.documents.get(uri).ok_or_else(|| (ErrorCode::InvalidParams, format!("`{uri}` is not open")))
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

/// Returns the path of a document. One that is no file, such as a new buffer, is called by its URI.
fn path(uri: &lsp::Uri) -> PathBuf {
    let file = Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file");
    file.and_then(|url| url.to_file_path().ok().or_else(|| on_other_host(&url))).unwrap_or_else(|| uri.0.clone().into())
}

/// Returns the path of a file on another host. Only Windows has one, so elsewhere it is written `//host/share/file`, as
/// POSIX allows.
fn on_other_host(url: &Url) -> Option<PathBuf> {
    let local = Url::parse("file:///").ok()?.join(url.path()).ok()?.to_file_path().ok()?;
    Some(Path::new(&format!("//{}", url.host_str()?)).join(local.strip_prefix("/").ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn each_form_of_a_file_uri_leads_to_its_path() {
        for (uri, expected) in [
            ("file:///a/b.utran", "/a/b.utran"),
            ("file:/a/b.utran", "/a/b.utran"),
            ("FILE://localhost/a/b.utran", "/a/b.utran"),
            ("file:///a%20b/[caf%C3%A9].utran", "/a b/[caf\u{e9}].utran"),
            ("file://server/share/a%20b.utran", "//server/share/a b.utran"),
            ("untitled:Untitled-1", "untitled:Untitled-1"),
        ] {
            assert_eq!(path(&lsp::Uri(uri.into())).as_os_str(), expected);
        }
    }
}
