//! Follows a symlink through a git tree as the kernel would through a checkout.

use bstr::{BString, ByteSlice};

use super::objects::Objects;
use super::{Entry, Mode};
use crate::Error;

/// Linux's limits. A link past either leads nowhere in a checkout.
const MAX_HOPS: usize = 40;
const MAX_TARGET_BYTES: u64 = 4096;

/// How many directories may lie above a checkout, for a link that leaves it and comes back.
const MAX_CHECKOUT_DEPTH: usize = 16;

/// Each further symlink on the way from `link`, then where the way ends. The end need not exist.
pub fn destinations(objects: &mut Objects, root: &str, link: &[u8]) -> Result<Vec<BString>, Error> {
    let root = Entry {
        mode: Mode::Directory,
        oid: root.to_owned(),
    };
    let mut ahead: Vec<BString> = link.rsplit_str("/").map(BString::from).collect();
    let mut walked: Vec<(BString, Option<Entry>)> = Vec::new();
    let mut left_the_tree = false;
    let mut hops = 0;
    let mut reached = Vec::new();

    while let Some(name) = ahead.pop() {
        match name.as_slice() {
            b"" | b"." => continue,
            b".." => {
                left_the_tree |= walked.pop().is_none();
                continue;
            }
            _ => {}
        }
        let parent = match walked.last() {
            Some((_, entry)) => entry.as_ref(),
            None => (!left_the_tree).then_some(&root),
        };
        let entry = objects.child(parent, &name)?;
        walked.push((name, entry));
        let Some((
            _,
            Some(Entry {
                mode: Mode::Symlink,
                oid,
            }),
        )) = walked.last()
        else {
            continue;
        };
        if hops > 0 {
            reached.push(path_of(&walked));
        }
        hops += 1;
        let Some(target) = objects
            .read(oid, MAX_TARGET_BYTES)?
            .filter(|_| hops <= MAX_HOPS)
        else {
            return Ok(reached);
        };
        walked.pop();
        if target.starts_with(b"/") {
            walked.clear();
            left_the_tree = true;
        }
        ahead.extend(target.rsplit_str("/").map(BString::from));
    }

    // Nothing says where the checkout lies, so any directory of an outside path may be its root.
    let roots = if left_the_tree {
        MAX_CHECKOUT_DEPTH + 1
    } else {
        1
    };
    reached.extend((0..walked.len().min(roots)).map(|depth| path_of(&walked[depth..])));
    Ok(reached)
}

fn path_of(walked: &[(BString, Option<Entry>)]) -> BString {
    bstr::join("/", walked.iter().map(|(name, _)| name)).into()
}
