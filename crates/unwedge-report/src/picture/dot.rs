//! Graphviz's language.

use super::Picture;
use crate::{View, plain};

const STYLE: &str = r#"  graph [fontname="Helvetica"];
  node [fontname="Helvetica", shape=box, style=rounded];
  edge [fontname="Helvetica", label=" needs"];
"#;

/// One graph, with a frame for each finding that has a chain.
pub fn render(views: &[View<'_>]) -> String {
    let body = match Picture::all(views) {
        Ok(pictures) => pictures.iter().enumerate().map(frame).collect(),
        Err(remark) => format!("  nothing [label={}, shape=plaintext];\n", quoted(remark)),
    };
    format!("digraph unwedge {{\n{STYLE}{body}}}\n")
}

fn frame((number, picture): (usize, &Picture<'_>)) -> String {
    let nodes = picture.steps.iter().enumerate().map(|(at, step)| {
        let look = if step.is_gate { r##", color="#c62828", penwidth=2"## } else { "" };
        format!("    f{number}_{at} [label={}{look}];\n", quoted(step.subject))
    });
    let arrows = picture.arrows().map(|(from, to)| format!("    f{number}_{from} -> f{number}_{to};\n"));
    let lines: String = nodes.chain(arrows).collect();
    format!("  subgraph cluster_{number} {{\n    label={};\n{lines}  }}\n", quoted(&picture.title))
}

/// In a label, Graphviz reads backslash escapes and HTML entities.
fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        plain(text).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', " ")
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(super::quoted("a\"];\n\\N &lt;"), r#""a\"]; \\N &amp;lt;""#);
    }
}
