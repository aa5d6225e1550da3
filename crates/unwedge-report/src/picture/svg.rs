//! A column of boxes, with an arrow from the last back to the first. The page's style sheet colours it.

use super::{Picture, Step};
use crate::markup::{Element, element};

const COLUMNS: usize = 38;
const BOX_WIDTH: usize = 324;
const LINE_HEIGHT: usize = 18;
const PADDING: usize = 9;
const GAP: usize = 34;
/// Room on the left for the arrow that closes a cycle.
const GUTTER: usize = 44;
const MIDDLE: usize = GUTTER + BOX_WIDTH / 2;

struct Placed {
    lines: Vec<String>,
    top: usize,
    bottom: usize,
}

impl Picture<'_> {
    pub(crate) fn svg(&self) -> Element {
        let mut placed: Vec<Placed> = Vec::new();
        for step in &self.steps {
            let (lines, top) = (wrapped(step.subject), placed.last().map_or(2, |above| above.bottom + GAP));
            placed.push(Placed { bottom: top + lines.len() * LINE_HEIGHT + 2 * PADDING, lines, top });
        }
        let (width, height) = (GUTTER + BOX_WIDTH + 2, placed.last().map_or(0, |last| last.bottom + 2));
        let arrows = self
            .arrows()
            .map(|(from, to)| if to > from { down(&placed[from]) } else { back(&placed[from], &placed[to]) });
        let subjects: Vec<&str> = self.steps.iter().map(|step| step.subject).collect();
        element("svg")
            .with("viewBox", format!("0 0 {width} {height}"))
            .with("width", width)
            .with("role", "img")
            .child(element("title").text(format!("{}: {}", self.title, subjects.join(" needs "))))
            .children(arrows)
            .children(self.steps.iter().zip(&placed).map(|(step, place)| boxed(step, place)))
    }
}

fn boxed(step: &Step<'_>, place: &Placed) -> Element {
    let frame = [
        ("x", GUTTER),
        ("y", place.top),
        ("width", BOX_WIDTH),
        ("height", place.bottom - place.top),
        ("rx", 7),
    ];
    let lines = place.lines.iter().enumerate().map(|(at, line)| {
        element("text").with("x", MIDDLE).with("y", place.top + PADDING + at * LINE_HEIGHT + 13).text(line)
    });
    element("g")
        .class(if step.is_gate { "step gate" } else { "step" })
        .child(frame.into_iter().fold(element("rect"), |rect, (name, value)| rect.with(name, value)))
        .children(lines)
}

fn arrow(class: &str, line: String, head: String) -> Element {
    element("g")
        .class(class)
        .child(element("path").with("d", line))
        .child(element("path").class("head").with("d", head))
}

fn down(from: &Placed) -> Element {
    let label = element("text").with("x", MIDDLE + 9).with("y", from.bottom + GAP / 2 + 2).text("needs");
    let (line, head) = (
        format!("M{MIDDLE} {} v{}", from.bottom, GAP - 8),
        format!("M{MIDDLE} {} l-5 -9 h10 z", from.bottom + GAP - 1),
    );
    arrow("arrow", line, head).child(label)
}

fn back(from: &Placed, to: &Placed) -> Element {
    let (start, end) = ((from.top + from.bottom) / 2 + 4, (to.top + to.bottom) / 2 - 4);
    let line = format!("M{GUTTER} {start} H16 q-4 0 -4 -4 V{} q0 -4 4 -4 H{}", end + 4, GUTTER - 8);
    arrow("arrow closing", line, format!("M{} {end} l-9 -5 v10 z", GUTTER - 1))
}

/// Breaks after a space, a slash or a dot where it can. A longer word is cut into pieces of like length: the end of a
/// secret word would not be recognised if it were only a letter or two.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text.split_inclusive([' ', '/', '.']) {
        let letters: Vec<char> = word.chars().collect();
        for piece in letters.chunks(letters.len().div_ceil(letters.len().div_ceil(COLUMNS))) {
            match lines.last_mut().filter(|line| line.chars().count() + piece.len() <= COLUMNS) {
                Some(line) => line.extend(piece),
                None => lines.push(piece.iter().collect()),
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_fits_the_box() {
        let text = format!("Deployment {}/{}", "n".repeat(30), "é".repeat(90));
        assert_eq!(wrapped(&text).concat(), text);
        assert!(wrapped(&text).iter().all(|line| line.chars().count() <= COLUMNS));
    }
}
