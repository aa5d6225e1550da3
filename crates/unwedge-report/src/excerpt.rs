//! A line of the input, made safe to show.

use unwedge_manifest::Excerpt;

use crate::plain;

/// The text before what is pointed at, that itself, and the text after it.
pub(crate) fn parts(Excerpt { text, span }: &Excerpt) -> Option<[String; 3]> {
    let parts = [text.get(..span.start)?, text.get(span.clone())?, text.get(span.end..)?];
    Some(parts.map(|part| plain(&part.replace('\t', "    "))))
}
