//! Builds HTML and SVG. Names of tags and attributes are literals, and all other text is escaped.

use std::fmt::{self, Display};

use crate::plain;

/// An element, with all that is in it.
pub(crate) struct Element {
    tag: &'static str,
    attributes: String,
    content: String,
}

/// An empty element.
pub(crate) fn element(tag: &'static str) -> Element {
    Element { tag, attributes: String::new(), content: String::new() }
}

fn escaped(text: impl Display) -> String {
    let replacements = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    replacements
        .into_iter()
        .fold(plain(&text.to_string()), |text, (letter, entity)| text.replace(letter, entity))
}

impl Element {
    pub fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes += &format!(" {name}=\"{}\"", escaped(value));
        self
    }

    pub fn class(self, names: impl Display) -> Self {
        self.with("class", names)
    }

    pub fn text(mut self, text: impl Display) -> Self {
        self.content += &escaped(text);
        self
    }

    /// Adds text of our own, such as a style sheet, as it is.
    pub fn literal(mut self, text: &'static str) -> Self {
        self.content += text;
        self
    }

    pub fn child(self, child: Element) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Element>) -> Self {
        self.content.extend(children.into_iter().map(|child| child.to_string()));
        self
    }
}

impl Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tag, attributes, content } = self;
        match *tag {
            "meta" => write!(formatter, "<{tag}{attributes}>"),
            _ => write!(formatter, "<{tag}{attributes}>{content}</{tag}>"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let written = element("p").with("title", "\"><i>").text("<b>&").to_string();
        assert_eq!(written, r#"<p title="&quot;&gt;&lt;i&gt;">&lt;b&gt;&amp;</p>"#);
    }
}
