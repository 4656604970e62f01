//! Lets `outrider-code` read a [`Change`].

use std::cell::RefCell;

use bstr::ByteSlice;
use outrider_code::{Edit, Imports, Listing, Side, Store, Study, Unread};

use crate::{Change, ChangedFile, Entry, Error, Mode, Policy};

struct ChangeStore<'a> {
    change: RefCell<&'a mut Change>,
    /// The first failure of git itself, which spoils the whole study.
    failure: RefCell<Option<Error>>,
}

/// Studies `files`, which are the change's without those that only moved.
pub fn study(change: &mut Change, files: &[&ChangedFile], policy: &Policy) -> Result<Study, Error> {
    let is_regular =
        |entry: &Option<Entry>| entry.as_ref().is_some_and(|entry| entry.mode.is_regular());
    let edits = files.iter().map(|file| Edit {
        path: file.path.to_str_lossy().into_owned(),
        in_base: is_regular(&file.old),
        in_head: is_regular(&file.new),
    });
    let edits: Vec<_> = edits.filter(|edit| edit.in_base || edit.in_head).collect();
    through(change, |store| {
        outrider_code::study(store, &edits, policy.tests_count_as_use)
    })
}

/// What `path` imports in the head tree, and which of `suspects` import it.
pub fn imports_around(
    change: &mut Change,
    path: &str,
    suspects: &[String],
) -> Result<Imports, Error> {
    through(change, |store| {
        outrider_code::imports_around(store, path, suspects)
    })
}

fn through<T>(change: &mut Change, look: impl FnOnce(&dyn Store) -> T) -> Result<T, Error> {
    let store = ChangeStore {
        change: RefCell::new(change),
        failure: RefCell::new(None),
    };
    let seen = look(&store);
    store.failure.into_inner().map_or(Ok(seen), Err)
}

impl ChangeStore<'_> {
    fn ask<T>(&self, question: impl FnOnce(&mut Change) -> Result<T, Error>) -> Result<T, Unread> {
        question(&mut self.change.borrow_mut()).map_err(|error| {
            if !matches!(error, Error::MissingObject(_)) {
                self.failure.borrow_mut().get_or_insert(error);
            }
            Unread::Absent
        })
    }
}

impl Store for ChangeStore<'_> {
    fn list(&self, side: Side, folder: &str) -> Result<Listing, Unread> {
        self.ask(|change| {
            let children = change.children(side, folder.as_bytes())?.into_iter();
            let children =
                children.filter(|(_, mode)| mode.is_regular() || *mode == Mode::Directory);
            Ok(children
                .filter_map(|(name, mode)| {
                    Some((String::from_utf8(name).ok()?, mode == Mode::Directory))
                })
                .collect())
        })
    }

    fn read(&self, side: Side, path: &str, limit: u64) -> Result<Vec<u8>, Unread> {
        let entry = self
            .ask(|change| change.entry(side, path.as_bytes()))?
            .ok_or(Unread::Absent)?;
        self.ask(|change| change.content_within(&entry, limit))?
            .ok_or(Unread::TooLarge)
    }
}
