//! A model's Markdown as HTML that can hold nothing of its own: no tag, link, image or attribute.

use askama::filters::Safe;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html::push_html};

/// Below the page's own headings.
const HEADING: HeadingLevel = HeadingLevel::H3;

/// Fences that are written for Pitcrew, which shows what they hold in a place of its own.
const FOLDED: [&str; 2] = ["remediation", "blocked"];

pub fn prose(markdown: &str) -> Safe<String> {
    // A report in the caller's own format.
    let json = serde_json::from_str::<serde_json::Map<_, _>>(markdown).is_ok();
    let block = || Event::Start(Tag::CodeBlock(CodeBlockKind::Indented));
    let mut html = String::new();
    if json {
        push_html(
            &mut html,
            [block(), Event::Text(markdown.into()), Event::End(TagEnd::CodeBlock)].into_iter(),
        );
        return Safe(html);
    }
    let (mut addresses, mut is_folded) = (Vec::new(), false);
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) if FOLDED.contains(&&*label) => {
                is_folded = true;
                Event::Html(format!("<details><summary>{label}</summary><pre>").into())
            }
            Event::End(TagEnd::CodeBlock) if std::mem::take(&mut is_folded) => {
                Event::Html("</pre></details>".into())
            }
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => block(),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            // An alert can tell a model what to write, so an address is shown and never followed.
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                addresses.push(dest_url);
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(format!(" ({})", addresses.pop()?).into())
            }
            Event::Start(Tag::Heading { .. }) => Event::Start(Tag::Heading {
                level: HEADING,
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HEADING)),
            // An alignment would be a style attribute.
            Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
            Event::SoftBreak => Event::HardBreak,
            event => event,
        })
    });
    push_html(&mut html, events);
    // A wide table scrolls by itself, and the keyboard must be able to do that.
    Safe(html.replace("<table>", "<table tabindex=\"0\">"))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    const PIECES: [&str; 17] = [
        "```blocked\n",
        "<script>",
        "</p>",
        "<img src=x onerror=y>",
        "[a](javascript:b)",
        "![a](//example.com \"t\")",
        "<https://example.com>",
        "\n",
        "\n\n",
        "# ",
        "```\"><b>\n",
        "|a|b|\n|:-|-:|\n",
        "**",
        "`",
        "> ",
        "<!--",
        "- ",
    ];

    #[test]
    fn markdown_is_formatted_and_markup_is_shown() {
        let html = prose("# Cause\n**Full**: <b>[disk](https://example.com)").0;
        assert_eq!(
            html,
            "<h3>Cause</h3>\n<p><strong>Full</strong>: &lt;b&gt;disk (https://example.com)</p>\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn only_bare_tags_of_text_come_out(pieces in prop::collection::vec(select(&PIECES[..]), 0..14)) {
            let known = "p h3 strong em code pre br hr ul li blockquote table thead tbody tr th td details summary";
            for rest in prose(&pieces.concat()).0.split('<').skip(1) {
                let tag = rest.split_once('>').unwrap().0.trim_matches(['/', ' ']).trim_end_matches(" tabindex=\"0\"");
                prop_assert!(known.split(' ').any(|it| it == tag), "{tag}");
            }
        }
    }
}
