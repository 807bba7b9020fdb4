//! The elements of one or more files, and the references between them.

use std::borrow::Cow;
use std::io;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use smol_str::SmolStr;
use utran_source::{Code, normalized};

use crate::document::{self, MAX_BYTES};
use crate::element::{Element, ElementId};
use crate::problem::{Checked, Failure, Problem, Problems};
use crate::tool::ToolHints;

/// The features under which an `href` stands for an element that is kept in another file.
const CONTAINMENTS: &[&str] = &[
    "packagedElement",
    "nestedPackage",
    "nestedClassifier",
    "ownedBehavior",
    "ownedMember",
    "ownedType",
    "ownedComment",
    "node",
    "edge",
];
/// The features, besides `base_…`, whose references a design can depend on.
const REFERENCES: &[&str] = &["source", "target", "annotatedElement", "behavior", "submachine", "event", "signal"];
const MAX_FILES: usize = 10_000;

/// A function that gives the bytes of a file, by its path from the folder of the first file.
pub type Files<'a> = &'a dyn Fn(&str) -> io::Result<Vec<u8>>;

#[derive(Default)]
pub struct Model {
    pub elements: Vec<Element>,
    pub files: Vec<File>,
    by_path: HashMap<String, usize>,
    /// The paths that cannot be read, each with the first `href` to it and the cause.
    missing: IndexMap<String, (ElementId, String)>,
}

pub struct File {
    /// The file's path from the folder of the first file.
    pub path: String,
    /// The name by which diagnostics call the file.
    name: String,
    pub hints: ToolHints,
    ids: HashMap<SmolStr, ElementId>,
    repeated_ids: IndexMap<SmolStr, ElementId>,
}

impl Model {
    pub fn read(name: &str, bytes: &[u8], files: Files) -> Result<Self, Failure> {
        let (folder, path) = name.split_at(name.rfind(['/', '\\']).map_or(0, |separator| separator + 1));
        let mut model = Self::default();
        let mut size = 0;
        let mut next = 0;
        model.add_file(folder, path, bytes, &mut size)?;
        while next < model.elements.len() {
            if let Some(path) = model.needed_file(next) {
                let is_absolute = path.split('/').any(|part| part.ends_with(':'))
                    || !model.elements[next].get("href").unwrap_or_default().contains('#');
                match if is_absolute {
                    Err(io::Error::other("only a relative link to an element can be followed"))
                } else {
                    files(&path)
                } {
                    Ok(bytes) => model.add_file(folder, &path, &bytes, &mut size)?,
                    Err(error) => drop(model.missing.insert(path, (next, error.to_string()))),
                }
            }
            next += 1;
        }
        model.adopt_fragments().map(|()| model)
    }

    fn add_file(&mut self, folder: &str, path: &str, bytes: &[u8], size: &mut usize) -> Result<(), Failure> {
        let name = format!("{folder}{path}");
        let first = self.elements.len();
        *size += bytes.len();
        if *size > MAX_BYTES || self.files.len() >= MAX_FILES {
            let message = format!("the model is larger than {} MiB, or has over {MAX_FILES} files", MAX_BYTES >> 20);
            let place = utran_source::Element { file: name, line: 1, name: None, id: None };
            return Err(Failure::new(Code::Limit, place, message, "export only the package with the transactions"));
        }
        let hints = document::read(&name, self.files.len(), bytes, &mut self.elements)?;
        let mut file = File { path: path.into(), name, hints, ids: HashMap::default(), repeated_ids: IndexMap::new() };
        for (element, id) in
            (first..).zip(&self.elements[first..]).filter_map(|(number, element)| Some((number, element.id()?)))
        {
            if file.ids.insert(id.into(), element).is_some() {
                file.repeated_ids.insert(id.into(), element);
            }
        }
        self.by_path.insert(path.into(), self.files.len());
        self.files.push(file);
        Ok(())
    }

    /// Returns the path of a file that this proxy needs and that has not been tried. Profiles, libraries and the types
    /// of attributes are never needed.
    fn needed_file(&self, proxy: ElementId) -> Option<String> {
        let element = &self.elements[proxy];
        let is_needed =
            (CONTAINMENTS.contains(&element.tag.as_str()) || is_reference(&element.tag)) && element.kind != "Profile";
        let (path, _) = self.address(element.file, element.get("href").filter(|_| is_needed)?)?;
        (!self.by_path.contains_key(&path) && !self.missing.contains_key(&path)).then_some(path)
    }

    /// Returns the path and the id in an `href`, unless it leads to one of UML's own libraries.
    fn address<'a>(&self, from: usize, href: &'a str) -> Option<(String, Cow<'a, str>)> {
        let (location, fragment) = href.split_once('#').unwrap_or((href, ""));
        if ["pathmap://UML", "http:", "https:"].iter().any(|library| location.starts_with(library)) {
            return None;
        }
        let location = percent_decode_str(location).decode_utf8_lossy();
        let mut parts: Vec<_> = self.files[from].path.split('/').collect();
        if !location.is_empty() {
            parts.pop();
        }
        for part in location.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." && parts.last().is_some_and(|last| *last != "..") {
                parts.truncate(parts.len() - 1)
            } else {
                parts.push(part)
            }
        }
        // RSA adds the element's name after a question mark.
        Some((parts.join("/"), percent_decode_str(fragment.split('?').next()?).decode_utf8_lossy()))
    }

    /// Makes what is kept in another file a child of the element that contains it.
    fn adopt_fragments(&mut self) -> Result<(), Failure> {
        let mut adopted = HashSet::default();
        for proxy in 0..self.elements.len() {
            let element = &self.elements[proxy];
            let href = element.get("href").filter(|_| CONTAINMENTS.contains(&element.tag.as_str()));
            let Some(owner) = element.parent else { continue };
            let Some(Ok(kept)) = href.map(|href| self.follow(proxy, href)) else { continue };
            if self.lineage(owner).any(|ancestor| ancestor == kept) {
                return Err(Failure::new(
                    Code::Cycle,
                    self.describe(proxy),
                    "this element contains itself, by way of an `href`",
                    "remove one of the links between the files",
                ));
            }
            if adopted.insert(kept) {
                self.elements[kept].parent = Some(owner);
                self.elements[owner].children.push(kept);
            }
        }
        Ok(())
    }

    /// Returns the element, and then its owners.
    pub fn lineage(&self, element: ElementId) -> impl Iterator<Item = ElementId> {
        std::iter::successors(Some(element), |element| self.elements[*element].parent)
    }

    pub fn children(&self, element: ElementId) -> impl Iterator<Item = ElementId> {
        self.elements[element]
            .children
            .iter()
            .copied()
            .filter(move |child| self.elements[*child].parent == Some(element))
    }

    /// Returns the elements that a feature refers to, by ids in an attribute or by children with `xmi:idref` or `href`.
    pub fn references(&self, from: ElementId, feature: &str) -> Checked<Vec<ElementId>> {
        let element = &self.elements[from];
        // An id may have blanks in it, though blanks also part the ids of a list.
        let ids =
            element.get(feature).into_iter().flat_map(|ids| match self.files[element.file].ids.contains_key(ids) {
                true => vec![ids],
                false => ids.split_whitespace().collect(),
            });
        let ids =
            ids.map(|id| if id.contains('#') { self.follow(from, id) } else { self.find(from, element.file, id) });
        let children = self.children(from).map(|child| &self.elements[child]).filter(|child| child.tag == feature);
        let linked = children.filter_map(|child| match child.get("idref") {
            Some(id) => Some(self.find(from, element.file, id)),
            None => Some(self.follow(from, child.get("href")?)),
        });
        ids.chain(linked).collect()
    }

    pub fn follow(&self, from: ElementId, href: &str) -> Checked<ElementId> {
        let address = self.address(self.elements[from].file, href);
        match address.as_ref().and_then(|(path, id)| Some((*self.by_path.get(path)?, id))) {
            Some((file, id)) => self.find(from, file, id),
            None => {
                let path = address.map_or(href.into(), |(path, _)| path);
                Err(Problem::error(
                    Code::Reference,
                    from,
                    format!("this refers to `{path}`, which cannot be read"),
                    "put that file where the model expects it",
                ))
            }
        }
    }

    fn find(&self, from: ElementId, file: usize, id: &str) -> Checked<ElementId> {
        let File { ids, repeated_ids, .. } = &self.files[file];
        let problem = match ids.get(id) {
            Some(found) if !repeated_ids.contains_key(id) => return Ok(*found),
            Some(_) => "which several elements have",
            None => "which no element has",
        };
        Err(Problem::error(
            Code::Reference,
            from,
            format!("this refers to the id `{id}`, {problem}"),
            "link it anew in the modelling tool",
        ))
    }

    /// Returns the names of an element's `base_…` features.
    pub fn bases<'a>(&'a self, element: &'a Element) -> impl Iterator<Item = &'a str> {
        let children = element.children.iter().map(|child| self.elements[*child].tag.as_str());
        element.attributes().map(|(name, _)| name).chain(children).filter(|name| name.starts_with("base_"))
    }

    pub fn is_application(&self, element: &Element) -> bool {
        element.profile.is_some() && self.bases(element).next().is_some()
    }

    pub fn omits_defaults(&self, element: ElementId) -> bool {
        self.files[self.elements[element].file].hints.is_eclipse
    }

    pub fn name(&self, element: ElementId) -> Option<String> {
        let name = self.elements[element].get("name").filter(|name| !name.trim().is_empty())?;
        Some(normalized(&name.trim_matches(char::is_control).replace(char::is_control, " ")))
    }

    pub fn describe(&self, id: ElementId) -> utran_source::Element {
        let element = &self.elements[id];
        let own = self
            .name(id)
            .unwrap_or_else(|| format!("({})", if element.kind.is_empty() { &element.tag } else { &element.kind }));
        let mut names: Vec<_> =
            [own].into_iter().chain(self.lineage(id).skip(1).filter_map(|owner| self.name(owner))).collect();
        names.reverse();
        let file = self.files[element.file].name.clone();
        utran_source::Element {
            file,
            line: element.line,
            name: Some(names.join("::")),
            id: element.id().map(String::from),
        }
    }

    pub fn report_missing_files(&self, problems: &mut Problems) {
        for (path, (proxy, cause)) in &self.missing {
            let message = format!("`{path}` cannot be read, so what it holds is left out: {cause}");
            problems.warn(Problem::error(Code::Reference, *proxy, message, "put that file where the model expects it"));
        }
        if self.files[0].hints.is_fragment {
            problems.warn(Problem::error(
                Code::Reference,
                0,
                "this file is one fragment of a model, and the rest is left out",
                "give the model's .emx file",
            ));
        }
    }

    pub fn report_broken_ids(&self, problems: &mut Problems) {
        for (id, element) in self.files.iter().flat_map(|file| &file.repeated_ids) {
            problems.warn(Problem::error(
                Code::Reference,
                *element,
                format!("several elements have the id `{id}`"),
                "that matters only if the design refers to it",
            ));
        }
        for (from, element) in self.elements.iter().enumerate() {
            let listed = element.attributes().filter(|(name, _)| is_reference(name) || *name == "idref");
            let ids = listed
                .filter(|(_, ids)| !self.files[element.file].ids.contains_key(*ids))
                .flat_map(|(_, ids)| ids.split_whitespace());
            ids.filter(|id| !id.contains('#'))
                .filter_map(|id| self.find(from, element.file, id).err())
                .for_each(|problem| problems.warn(problem));
        }
    }
}

fn is_reference(feature: &str) -> bool {
    REFERENCES.contains(&feature) || feature.starts_with("base_")
}
