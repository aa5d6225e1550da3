//! The `location` of a mutator, such as `spec.containers[name: *].image`, and the walk that sets what is there:
//! <https://open-policy-agent.github.io/gatekeeper/website/docs/mutation#intent>

use crate::cel::{self, Stop};
use crate::map;
use crate::value::{Text, Value};

/// Following a location recurses.
const MAX_NODES: usize = 100;

#[derive(Debug, PartialEq)]
enum Node {
    Field(Text),
    /// The item of a list in which this field has this value.
    Item(Text, Value),
    EveryItem,
}

/// A `pathTests` condition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Test {
    MustExist,
    MustNotExist,
}

/// Each step, with the test of what it leads to.
#[derive(Debug)]
pub(super) struct Location(Vec<(Node, Option<Test>)>);

/// Makes the new value from the old one, which is null if it is absent.
type Setter<'a> = &'a dyn Fn(&Value) -> Result<Value, Stop>;

impl Location {
    /// None if Gatekeeper would refuse the location or one of its `pathTests`.
    pub fn read(written: &str, path_tests: &Value) -> Option<Self> {
        let mut steps: Vec<_> = parse(written)?.into_iter().map(|node| (node, None)).collect();
        for test in path_tests.items() {
            let start = parse(test["subPath"].str())?;
            if !start.iter().eq(steps.iter().map(|(node, _)| node).take(start.len())) {
                return None;
            }
            steps[start.len() - 1].1 = Some(match test["condition"].str() {
                "MustExist" => Test::MustExist,
                "MustNotExist" => Test::MustNotExist,
                _ => return None,
            });
        }
        Some(Self(steps))
    }

    /// The same, but it leaves alone a value that is there.
    pub fn only_if_absent(mut self) -> Self {
        if let Some((_, test)) = self.0.last_mut() {
            *test = Some(Test::MustNotExist);
        }
        self
    }

    /// The fields on its way.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|(node, _)| if let Node::Field(name) = node { Some(name.as_str()) } else { None })
    }

    /// `object` with each value here set; none if the tests leave nothing to set.
    pub fn set(&self, object: &Value, setter: Setter<'_>) -> Result<Option<Value>, Stop> {
        set(&self.0, object, setter)
    }
}

fn set(steps: &[(Node, Option<Test>)], current: &Value, setter: Setter<'_>) -> Result<Option<Value>, Stop> {
    let Some(((node, test), rest)) = steps.split_first() else { return setter(current).map(Some) };
    let forbids = |exists: bool| *test == Some(if exists { Test::MustNotExist } else { Test::MustExist });
    match (node, current) {
        (_, Value::Unknown(unknown)) => Err(Stop::unknown(unknown.what.clone())),
        (Node::Field(name), Value::Map(_) | Value::Null) => {
            let old = match (current.get(name), current.other_keys()) {
                (None, Some(unknown)) if test.is_some() => return Err(Stop::unknown(unknown.what.clone())),
                (None, Some(unknown)) => Value::opaque(&unknown.what),
                _ => current[name.as_str()].clone(),
            };
            if forbids(!old.is_null()) {
                return Ok(None);
            }
            Ok(set(rest, &old, setter)?.map(|new| current.with(name, new)))
        }
        (Node::EveryItem | Node::Item(..), Value::List(_) | Value::Null) => {
            let (mut items, mut is_found, mut is_set) = (current.items().to_vec(), false, false);
            for item in &mut items {
                if let Node::Item(key, wanted) = node
                    && !cel::equal(&item[key.as_str()], wanted)?
                {
                    continue;
                }
                if forbids(true) {
                    return Ok(None);
                }
                is_found = true;
                if let Some(new) = set(rest, item, setter)? {
                    (*item, is_set) = (new, true);
                }
            }
            if let Node::Item(key, wanted) = node
                && !is_found
                && !forbids(false)
                && let Some(new) = set(rest, &map! { key.clone() => wanted }, setter)?
            {
                items.push(new);
                is_set = true;
            }
            Ok(is_set.then(|| Value::List(items.into())))
        }
        _ => Err(Stop::unevaluated("a location that does not fit the object")),
    }
}

fn parse(written: &str) -> Option<Vec<Node>> {
    let (mut nodes, mut rest) = (Vec::new(), written);
    while nodes.len() < MAX_NODES {
        nodes.push(Node::Field(word(&mut rest)?));
        if skip(&mut rest, '[') {
            nodes.push(item(&mut rest)?);
        }
        if !skip(&mut rest, '.') {
            return rest.trim().is_empty().then_some(nodes);
        }
    }
    None
}

/// Reads `name: web]`.
fn item(rest: &mut &str) -> Option<Node> {
    let key = word(rest).filter(|_| skip(rest, ':'))?;
    let node = if skip(rest, '*') {
        Node::EveryItem
    } else if rest.trim_start().starts_with(|it: char| it.is_ascii_digit()) {
        Node::Item(key, Value::Int(word(rest)?.parse().ok()?))
    } else {
        Node::Item(key, word(rest)?.into())
    };
    skip(rest, ']').then_some(node)
}

fn skip(rest: &mut &str, sign: char) -> bool {
    rest.trim_start().strip_prefix(sign).map(|after| *rest = after).is_some()
}

/// Reads a name, which may be in quotes.
fn word(rest: &mut &str) -> Option<Text> {
    let Some(quote) = ['"', '\''].into_iter().find(|quote| skip(rest, *quote)) else {
        let text = rest.trim_start();
        let after = text.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-');
        *rest = after;
        return Some(text[..text.len() - after.len()].into()).filter(|word: &Text| !word.is_empty());
    };
    let (mut word, mut letters) = (String::new(), rest.chars());
    loop {
        match letters.next()? {
            '\\' => word.push(letters.next()?),
            letter if letter == quote => break,
            letter => word.push(letter),
        }
    }
    *rest = letters.as_str();
    Some(word.into())
}
