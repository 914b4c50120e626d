//! The elements that are open, and which of them a tag closes.
//!
//! This is the part of HTML's tree construction that decides what is inside what. No tree is
//! kept, and each query takes constant time however deep the nesting.

use foldhash::HashMap;

use super::style::{Cascaded, ComputedStyle};
use super::tag::Role;

pub(super) const HTML_INDEX: usize = 1;
pub(super) const BODY_INDEX: usize = 2;
const MAX_ACTIVE_FORMATTING: usize = 8;

/// An interned tag name.
type Name = usize;

#[derive(Debug)]
pub(super) struct Element {
    pub(super) role: Role,
    pub(super) cascaded: Cascaded,
    pub(super) computed: ComputedStyle,
    name: Name,
    parent: usize,
    /// The indices of the next element out with this name, and of the nearest (counting this one)
    /// table and block. Index 0 is the document, and means none.
    same_name: usize,
    table: usize,
    block: usize,
}

impl Element {
    fn new(name: Name, role: Role, cascaded: Cascaded) -> Self {
        Self {
            role,
            cascaded,
            computed: ComputedStyle::INITIAL,
            name,
            parent: 0,
            same_name: 0,
            table: 0,
            block: 0,
        }
    }
}

#[derive(Debug)]
pub(super) struct Stack {
    elements: Vec<Element>,
    names: HashMap<String, Name>,
    /// By name, the index of the innermost open element.
    innermost: Vec<usize>,
    /// Formatting elements that a block closed, innermost first. The next block reopens them.
    active_formatting: Vec<Element>,
}

impl Stack {
    pub(super) fn new() -> Self {
        let document = Element::new(0, Role::Root, Cascaded::default());
        let mut stack = Self {
            elements: vec![document],
            names: HashMap::default(),
            innermost: vec![0],
            active_formatting: Vec::new(),
        };
        stack.push("html", Role::Root, Cascaded::default());
        stack.push("body", Role::Root, Cascaded::default());
        stack
    }

    pub(super) fn len(&self) -> usize {
        self.elements.len()
    }

    /// The number of open elements inside `<body>`.
    pub(super) fn depth(&self) -> usize {
        self.len() - 1 - BODY_INDEX
    }

    pub(super) fn get(&self, index: usize) -> &Element {
        &self.elements[index]
    }

    /// Replaces the style of `<html>` or `<body>`, and recomputes the elements inside it.
    pub(super) fn restyle(&mut self, index: usize, cascaded: Cascaded) {
        self.elements[index].cascaded = cascaded;
        for index in index..self.len() {
            let inherited = self.elements[self.elements[index].parent].computed;
            let element = &mut self.elements[index];
            element.computed = inherited.child(&element.cascaded.style, element.role);
        }
    }

    pub(super) fn top(&self) -> &Element {
        &self.elements[self.len() - 1]
    }

    /// Iterates over the element at `index` and its ancestors, nearest first.
    pub(super) fn ancestors(&self, index: usize) -> impl Iterator<Item = &Cascaded> + Clone {
        std::iter::successors(Some(index), |&index| Some(self.elements[index].parent))
            .take_while(|&index| index > 0)
            .map(|index| &self.elements[index].cascaded)
    }

    /// Returns the index of the parent of new content with `role`. Content in a table but outside
    /// its cells is foster-parented: it becomes a sibling of the table.
    pub(super) fn find_parent(&self, role: Role) -> usize {
        let top = self.top();
        let is_fostered =
            matches!(top.role, Role::Table | Role::RowGroup | Role::Row) && !role.is_in_table();
        if is_fostered { self.elements[top.table].parent } else { self.len() - 1 }
    }

    pub(super) fn push(&mut self, name: &str, role: Role, cascaded: Cascaded) {
        if role == Role::Cell {
            self.active_formatting.clear();
        }
        let name = self.names.get(name).copied().unwrap_or_else(|| {
            self.names.insert(name.to_owned(), self.innermost.len());
            self.innermost.push(0);
            self.innermost.len() - 1
        });
        self.reopen(Element::new(name, role, cascaded));
    }

    /// Opens an element under the current one, whatever it was under before.
    pub(super) fn reopen(&mut self, mut element: Element) {
        let (index, top) = (self.len(), self.top());
        element.parent = self.find_parent(element.role);
        element.computed =
            self.elements[element.parent].computed.child(&element.cascaded.style, element.role);
        element.table = if element.role == Role::Table { index } else { top.table };
        element.block = if element.role.is_inline() { top.block } else { index };
        element.same_name = std::mem::replace(&mut self.innermost[element.name], index);
        self.elements.push(element);
    }

    /// Closes the innermost element, if it is at `index` or further in.
    pub(super) fn pop_from(&mut self, index: usize) -> Option<Element> {
        let element = (self.len() > index.max(BODY_INDEX + 1)).then(|| self.elements.pop())??;
        self.innermost[element.name] = element.same_name;
        Some(element)
    }

    /// Keeps a closed element for [`reconstruct_formatting`](Self::reconstruct_formatting), if it is formatting that had no end tag.
    pub(super) fn suspend_formatting(&mut self, element: Element) {
        let is_link = self.names.get("a") == Some(&element.name);
        match element.role {
            Role::Formatting
                if !is_link && self.active_formatting.len() < MAX_ACTIVE_FORMATTING =>
            {
                self.active_formatting.push(element)
            }
            Role::Cell | Role::Table => self.active_formatting.clear(),
            _ => {}
        }
    }

    pub(super) fn reconstruct_formatting(&mut self) {
        while let Some(element) = self.active_formatting.pop() {
            self.reopen(element);
        }
    }

    /// The index of the innermost open element of that name.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        Some(self.innermost[*self.names.get(name)?]).filter(|&index| index > 0)
    }

    /// As [`find`](Self::find), but a tag inside a table does not reach outside it.
    pub(super) fn find_in_scope(&self, names: &[&str]) -> Option<usize> {
        names
            .iter()
            .filter_map(|name| self.find(name))
            .max()
            .filter(|&index| index >= self.top().table)
    }

    pub(super) fn is_in_table(&self) -> bool {
        self.top().table > 0
    }

    pub(super) fn has_block_inside(&self, index: usize) -> bool {
        self.top().block > index
    }

    /// The index of the outermost element that a start tag closes, such as the previous cell.
    pub(super) fn find_implicitly_closed(&self, name: &str, role: Role) -> Option<usize> {
        let top = self.top();
        let sibling = |names: &[&str], lists: &[&str]| {
            self.find_in_scope(names).filter(|&index| Some(index) > self.find_in_scope(lists))
        };
        let inside = |names: &[&str]| self.find_in_scope(names).map(|index| index + 1);
        match (role, name) {
            (Role::Cell, _) => inside(&["tr", "tbody", "thead", "tfoot", "table"]),
            (Role::Row, _) => inside(&["tbody", "thead", "tfoot", "table"]),
            (Role::RowGroup, _) => inside(&["table"]),
            (Role::Table, _) if matches!(top.role, Role::Table | Role::RowGroup | Role::Row) => {
                Some(top.table)
            }
            (_, "li") => sibling(&["li"], &["ul", "ol"]).or(self.find_in_scope(&["p"])),
            (_, "dd" | "dt") => sibling(&["dd", "dt"], &["dl"]).or(self.find_in_scope(&["p"])),
            (_, "option") => self.find_in_scope(&["option"]),
            (_, "textarea") => None,
            (Role::Block | Role::Paragraph, _) | (_, "hr") => self.find_in_scope(&["p"]),
            _ => None,
        }
    }
}
