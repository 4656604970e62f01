//! The files of the two trees, read as they are needed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use crate::paths::{folder_of, join, name_of};

/// The largest source file that is read.
pub const MAX_SOURCE_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Base,
    Head,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    TooLarge,
    /// The tree names an object that the repository does not hold.
    Absent,
}

/// The names in a folder, each with whether it is a folder.
pub type Listing = BTreeMap<String, bool>;

/// Where the two trees come from.
pub trait Store {
    /// The regular files and folders in `folder`, which may not exist. The root is "".
    fn list(&self, side: Side, folder: &str) -> Result<Listing, Unread>;
    fn read(&self, side: Side, path: &str, limit: u64) -> Result<Vec<u8>, Unread>;
}

pub struct Tree<'a> {
    store: &'a dyn Store,
    listings: RefCell<HashMap<(Side, String), Rc<Listing>>>,
    texts: RefCell<HashMap<String, Option<Arc<str>>>>,
    /// Paths that were asked for and could not be had.
    pub absent: RefCell<BTreeSet<String>>,
}

impl<'a> Tree<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self {
            store,
            listings: RefCell::default(),
            texts: RefCell::default(),
            absent: RefCell::default(),
        }
    }

    pub fn list(&self, side: Side, folder: &str) -> Rc<Listing> {
        let mut listings = self.listings.borrow_mut();
        let listing = listings
            .entry((side, folder.to_owned()))
            .or_insert_with(|| {
                let listing = self.store.list(side, folder);
                Rc::new(self.noting_absence(folder, listing).unwrap_or_default())
            });
        Rc::clone(listing)
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.list(Side::Head, folder_of(path)).get(name_of(path)) == Some(&false)
    }

    pub fn is_folder(&self, path: &str) -> bool {
        path.is_empty() || self.list(Side::Head, folder_of(path)).get(name_of(path)) == Some(&true)
    }

    pub fn base_has(&self, path: &str) -> bool {
        path.is_empty()
            || self
                .list(Side::Base, folder_of(path))
                .contains_key(name_of(path))
    }

    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let listing = self.list(Side::Head, folder);
        listing
            .iter()
            .filter(|(_, is_folder)| !**is_folder)
            .map(|(name, _)| join(folder, name))
            .collect()
    }

    /// A file's text, without a byte order mark. It is not kept.
    pub fn read(&self, side: Side, path: &str) -> Result<Arc<str>, Unread> {
        let bytes = self.store.read(side, path, MAX_SOURCE_BYTES);
        Ok(encoding_rs::UTF_8
            .decode(&self.noting_absence(path, bytes)?)
            .0
            .into())
    }

    /// The text of a file in the head tree, if there is one.
    pub fn text(&self, path: &str) -> Option<Arc<str>> {
        let mut texts = self.texts.borrow_mut();
        let read = || {
            self.is_file(path)
                .then(|| self.read(Side::Head, path).ok())
                .flatten()
        };
        texts.entry(path.to_owned()).or_insert_with(read).clone()
    }

    fn noting_absence<T>(&self, path: &str, result: Result<T, Unread>) -> Result<T, Unread> {
        if matches!(result, Err(Unread::Absent)) {
            self.absent.borrow_mut().insert(path.to_owned());
        }
        result
    }
}
