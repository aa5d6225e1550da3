//! Mermaid, which code hosts draw in comments and summaries.

use super::Picture;
use crate::{View, plain};

/// One flowchart, with a frame for each finding that has a chain.
pub fn render(views: &[View<'_>]) -> String {
    let body = match Picture::all(views) {
        Ok(pictures) => pictures.iter().enumerate().map(frame).collect(),
        Err(remark) => format!("  nothing[{}]\n", quoted(remark)),
    };
    format!("flowchart TB\n{body}  classDef gate stroke:#c62828,stroke-width:2px\n")
}

fn frame((number, picture): (usize, &Picture<'_>)) -> String {
    let nodes = picture.steps.iter().enumerate().map(|(at, step)| {
        format!("    f{number}_{at}({}){}\n", quoted(step.subject), if step.is_gate { ":::gate" } else { "" })
    });
    let arrows =
        picture.arrows().map(|(from, to)| format!("    f{number}_{from} -->|needs| f{number}_{to}\n"));
    let lines: String = nodes.chain(arrows).collect();
    format!("  subgraph f{number} [{}]\n    direction TB\n{lines}  end\n", quoted(&picture.title))
}

/// A label may hold HTML, Markdown, icons and directives, so all but a few characters become codes.
fn quoted(text: &str) -> String {
    let coded = |letter: char| match letter {
        _ if letter.is_alphanumeric() || " -./,".contains(letter) => letter.to_string(),
        _ => format!("#{};", u32::from(letter)),
    };
    format!("\"{}\"", plain(text).chars().map(coded).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(super::quoted("a/b \"<i>`%%\n"), r#""a/b #34;#60;i#62;#96;#37;#37;#10;""#);
    }
}
