//! Editing what runs are told: runbooks, memory, roles and the addition to the prompt.

use askama::Template;
use axum::{extract::Path, response::Redirect};
use pitcrew_oncall::queries::knowledge::{self, EarlierText, Entry, Kind};
use url::form_urlencoded::byte_serialize;
use utoipa_axum::routes;

use super::{
    page::{HtmlPage, PageResult, show},
    visit::Visit,
};
use crate::http::{Routes, Shared, problem::Problem};

/// The page of one kind of knowledge.
#[derive(Clone, Copy)]
struct KnowledgeTab {
    kind: &'static str,
    stored_as: Kind,
    /// The route by which it is saved.
    api: &'static str,
    has_names: bool,
}

const TABS: [KnowledgeTab; 4] = [
    KnowledgeTab { kind: "runbook", stored_as: Kind::Runbook, api: "/v1/skills", has_names: true },
    KnowledgeTab { kind: "memory", stored_as: Kind::Memory, api: "/v1/memory", has_names: false },
    KnowledgeTab { kind: "role", stored_as: Kind::Role, api: "/v1/agents", has_names: true },
    KnowledgeTab { kind: "prompt", stored_as: Kind::Prompt, api: "/v1/system-prompt", has_names: false },
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(knowledge_page)).routes(routes!(first_tab))
}

/// Leads to the runbooks.
#[utoipa::path(get, path = "/ui/knowledge", tag = "console", responses((status = 303, description = "A redirect")))]
async fn first_tab() -> Redirect {
    Redirect::to("/ui/knowledge/runbook")
}

#[derive(Template)]
#[template(path = "knowledge.html")]
struct KnowledgePage {
    v: Visit,
    tab: KnowledgeTab,
    documents: Vec<Entry>,
    /// The names of the deleted ones that can be restored.
    deleted: Vec<String>,
    name: String,
    opened: Option<Entry>,
    /// The earlier texts under that name, newest first.
    earlier: Vec<EarlierText>,
}

impl KnowledgePage {
    /// Whether the editor is for a runbook or a role that has no name yet.
    fn is_new(&self) -> bool {
        self.tab.has_names && self.opened.is_none() && self.earlier.is_empty()
    }

    /// The earlier text that the editor shows: the chosen one, or the last before a deletion.
    fn restoring(&self) -> Option<&EarlierText> {
        let chosen = self.earlier.iter().find(|it| self.v.chose("version", &it.version.to_string()));
        chosen.or(self.earlier.first().filter(|_| self.opened.is_none()))
    }

    fn address_of(&self, name: &str) -> String {
        format!("{}?name={}", self.v.path(), byte_serialize(name.as_bytes()).collect::<String>())
    }
}

/// The editor of one kind of knowledge: runbook, memory, role or prompt. `name` opens a runbook or role.
#[utoipa::path(get, path = "/ui/knowledge/{kind}", tag = "console", params(("kind" = String, Path)), responses(HtmlPage))]
async fn knowledge_page(server: Shared, v: Visit, Path(kind): Path<String>) -> PageResult {
    let tab = TABS.into_iter().find(|tab| tab.kind == kind);
    let tab =
        tab.ok_or_else(|| Problem::not_found("the kinds of knowledge are runbook, memory, role and prompt"))?;
    let name = if tab.has_names { v.param("name") } else { String::new() };
    let kind = tab.stored_as;
    let read = server.query(async |db| {
        let (opened, earlier) =
            (knowledge::get(db, kind, &name).await?, knowledge::earlier(db, kind, &name).await?);
        Ok((knowledge::list(db).await?, knowledge::deleted(db, kind).await?, opened, earlier))
    });
    let (mut documents, deleted, opened, earlier) = read.await?;
    documents.retain(|document| document.kind == kind);
    show(&KnowledgePage { v, tab, documents, deleted, name, opened, earlier })
}
