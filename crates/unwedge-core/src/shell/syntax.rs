//! Parses a script, within limits that keep the parser's time and stack small.

use std::rc::Rc;

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, SourceInfo, Token, parse_tokens, uncached_tokenize_str};

use super::state::is_name_letter;
use crate::memo::Memo;

const LONGEST_SCRIPT: usize = 64 * 1024;
/// The parser tries several readings of each parenthesis, so its time doubles with their depth.
const DEEPEST_BRACKETS: usize = 8;
const DEEPEST_BLOCKS: usize = 16;
/// It goes one call deeper for each `!`.
const MOST_NEGATIONS: usize = 200;

pub(super) struct Script {
    pub program: Program,
    /// The names that stand before a `=` in it.
    pub assigned: Vec<String>,
}

pub(super) fn parse(text: &str) -> Option<Rc<Script>> {
    thread_local! {
        static PARSED: Memo<Option<Rc<Script>>> = Memo::new();
    }
    if text.len() > LONGEST_SCRIPT {
        return None;
    }
    PARSED.with(|parsed| parsed.with(text, compile, Clone::clone))
}

fn compile(text: &str) -> Option<Rc<Script>> {
    if bracket_depth(text) > DEEPEST_BRACKETS {
        return None;
    }
    let options = ParserOptions::default();
    // The tokenizer takes `;;` for the end of a case.
    let spaced = text.replace("((;;))", "(( ; ; ))");
    let tokens = uncached_tokenize_str(&spaced, &options.tokenizer_options()).ok()?;
    let negations = tokens.iter().filter(|token| token.to_str() == "!").count();
    if block_depth(&tokens) > DEEPEST_BLOCKS || negations > MOST_NEGATIONS || has_huge_descriptor(&tokens) {
        return None;
    }
    let program = parse_tokens(&tokens, &options, &SourceInfo::default()).ok()?;
    let names = text
        .split_inclusive('=')
        .filter_map(|part| part.strip_suffix('=')?.rsplit(|it| !is_name_letter(it)).next());
    Some(Rc::new(Script { program, assigned: names.map(str::to_owned).collect() }))
}

/// The greatest depth that `steps` reach, where 1 opens something and -1 closes it.
fn deepest(steps: impl Iterator<Item = isize>) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for step in steps {
        depth = depth.saturating_add_signed(step);
        deepest = deepest.max(depth);
    }
    deepest
}

fn bracket_depth(text: &str) -> usize {
    let of_pair = |open: char, close: char| {
        deepest(text.chars().map(|letter| isize::from(letter == open) - isize::from(letter == close)))
    };
    of_pair('(', ')').max(of_pair('{', '}')).max(of_pair('[', ']'))
}

fn block_depth(tokens: &[Token]) -> usize {
    deepest(tokens.iter().map(|token| match token.to_str() {
        "then" | "do" | "case" | "if" | "while" | "until" | "for" => 1,
        "elif" | "esac" => -1,
        "fi" | "done" => -2,
        _ => 0,
    })) / 2
}

/// The parser panics on `99999999999>file`, whose number it takes for a file descriptor.
fn has_huge_descriptor(tokens: &[Token]) -> bool {
    tokens.windows(2).any(|pair| {
        let (word, next) = (pair[0].to_str(), pair[1].to_str());
        next.starts_with(['<', '>'])
            && word.chars().all(|it| it.is_ascii_digit())
            && word.parse::<i32>().is_err()
    })
}
