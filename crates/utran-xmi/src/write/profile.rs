//! The profile as Papyrus keeps one: its stereotypes, and the Ecore package that *defines* it for models to apply.

use std::collections::BTreeSet;

use super::tree::Node;
use crate::profile::{ENUMERATIONS, Enumeration, Stereotype, Tag, Type};

/// The file in which written models look for the profile.
pub const PROFILE_FILE: &str = "utran.profile.uml";
/// The namespace of the profile, which ends in its version.
const NAMESPACE: &str = "http:///schemas/UTRAN/utran/1";
const UML: &str = "http://www.eclipse.org/uml2/5.0.0/UML";
const ANNOTATION: &str = "http://www.eclipse.org/uml2/2.0.0/UML";
const METAMODEL: &str = "pathmap://UML_METAMODELS/UML.metamodel.uml";
pub const PRIMITIVES: &str = "pathmap://UML_LIBRARIES/UMLPrimitiveTypes.library.uml";
/// The upper bound of a list. Papyrus reads it as `*`, and plain EMF reads only this.
pub const UNLIMITED: &str = "-1";
const HEADER: [(&str, &str); 4] = [
    ("xmi:version", "20131001"),
    ("xmlns:xmi", "http://www.omg.org/spec/XMI/20131001"),
    ("xmlns:ecore", "http://www.eclipse.org/emf/2002/Ecore"),
    ("xmlns:uml", UML),
];

pub fn applied_to(model: Node, applications: Vec<Node>) -> Node {
    let definition = Node::link("references", "ecore:EPackage", format!("{PROFILE_FILE}#_definition"));
    let applied = [
        annotation("_applied_definition").containing([definition]),
        Node::link("appliedProfile", "uml:Profile", format!("{PROFILE_FILE}#_profile")),
    ];
    Node::new("xmi:XMI")
        .with_all(HEADER)
        .with_all([("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance"), ("xmlns:UTRAN", NAMESPACE)])
        .with("xsi:schemaLocation", format!("{NAMESPACE} {PROFILE_FILE}#_definition"))
        .containing([model
            .containing([Node::typed("profileApplication", "uml:ProfileApplication", "_applied").containing(applied)])])
        .containing(applications)
}

/// Returns the UTRAN profile as a Papyrus file.
pub fn write_profile() -> String {
    let stereotypes = || Stereotype::ALL.iter().copied();
    let definition = Node::typed("contents", "ecore:EPackage", "_definition")
        .with_all([("name", "UTRAN"), ("nsURI", NAMESPACE), ("nsPrefix", "UTRAN")])
        .containing(stereotypes().map(ecore_class).chain(ENUMERATIONS.map(ecore_enumeration)));
    let metaclasses: BTreeSet<_> = stereotypes().flat_map(|stereotype| stereotype.definition().extends).collect();
    let imports = metaclasses.iter().map(|name| {
        Node::typed("elementImport", "uml:ElementImport", &format!("_import_{name}"))
            .containing([metaclass("importedElement", name)])
    });
    let about = "UTRAN, after Cai, Gallina, Nyström and Seceleanu (SoSyM 2020), with what the utran language adds. \
                 Durations and patterns are MARTE values, such as (value=5,unit=ms).";
    Node::new("uml:Profile")
        .with_all(HEADER)
        .with_all([("xmi:id", "_profile"), ("name", "UTRAN")])
        .with("metaclassReference", Vec::from_iter(metaclasses.iter().map(|name| format!("_import_{name}"))).join(" "))
        .containing([annotation("_definitions").containing([definition]), comment("_profile", about)])
        .containing(imports)
        .containing(stereotypes().flat_map(stereotype).chain(ENUMERATIONS.map(enumeration)))
        .to_document()
}

/// Returns the elements for a stereotype and for its extensions.
fn stereotype(stereotype: Stereotype) -> Vec<Node> {
    let name = stereotype.name();
    let id = format!("_{}", stereotype.name());
    let definition = stereotype.definition();
    let added = || "Added by utran. Its manual, under UML, says what it means.";
    let parent = definition.parent.map(|parent| {
        Node::typed("generalization", "uml:Generalization", &format!("{id}_general"))
            .with("general", format!("_{}", parent.name()))
    });
    let bases = definition.extends.iter().map(|base| {
        let property = Node::typed("ownedAttribute", "uml:Property", &format!("{id}_base_{base}"))
            .with("name", format!("base_{base}"));
        property
            .with("association", format!("{id}_extends_{base}"))
            .containing([metaclass("type", base), bound(&format!("{id}_base_{base}"), false)])
    });
    let tags = definition.tags.iter().map(|tag| property(&id, *tag, None));
    let added_tags =
        stereotype.added_tags().into_iter().map(|tag| property(&id, tag, (!stereotype.is_added()).then(added)));
    let node = Node::typed("packagedElement", "uml:Stereotype", &id)
        .with("name", name)
        .with_all(stereotype.is_abstract().then_some(("isAbstract", "true")))
        .containing(stereotype.is_added().then(|| comment(&id, added())))
        .containing(parent.into_iter().chain(bases).chain(tags).chain(added_tags));
    let extensions = definition.extends.iter().map(|base| {
        let extension = format!("{id}_extends_{base}");
        let end = format!("{id}_end_{base}");
        let owned = Node::typed("ownedEnd", "uml:ExtensionEnd", &end).with("name", format!("extension_{name}"));
        let owned = owned.with_all([("type", id.as_str()), ("aggregation", "composite"), ("association", &extension)]);
        Node::typed("packagedElement", "uml:Extension", &extension)
            .with("name", format!("E_{name}_{base}"))
            .with("memberEnd", format!("{end} {id}_base_{base}"))
            .containing([owned])
    });
    [node].into_iter().chain(extensions).collect()
}

fn property(owner: &str, (name, ty): Tag, remark: Option<&str>) -> Node {
    let id = format!("{owner}_{name}");
    let property = Node::typed("ownedAttribute", "uml:Property", &id)
        .with("name", name)
        .containing(remark.map(|remark| comment(&id, remark)));
    let property = match ty {
        Type::Choice(enumeration) => return property.with("type", format!("_{}", enumeration.name)),
        _ => property.containing([
            Node::link("type", "uml:PrimitiveType", format!("{PRIMITIVES}#{}", primitive(ty))),
            bound(&id, false),
        ]),
    };
    if ty.is_list() {
        property.with_all([("isOrdered", "true"), ("isUnique", "false")]).containing([bound(&id, true)])
    } else {
        property
    }
}

fn bound(property: &str, is_upper: bool) -> Node {
    if is_upper {
        Node::typed("upperValue", "uml:LiteralUnlimitedNatural", &format!("{property}_upper")).with("value", UNLIMITED)
    } else {
        Node::typed("lowerValue", "uml:LiteralInteger", &format!("{property}_lower"))
    }
}

fn enumeration(Enumeration { name, literals }: &Enumeration) -> Node {
    let literals = literals.iter().map(|literal| {
        Node::typed("ownedLiteral", "uml:EnumerationLiteral", &format!("_{name}_{literal}")).with("name", *literal)
    });
    Node::typed("packagedElement", "uml:Enumeration", &format!("_{name}")).with("name", *name).containing(literals)
}

fn ecore_class(stereotype: Stereotype) -> Node {
    let id = format!("_E{}", stereotype.name());
    let definition = stereotype.definition();
    let bases = definition.extends.iter().map(|base| {
        let reference = Node::typed("eStructuralFeatures", "ecore:EReference", &format!("{id}_base_{base}"))
            .with("name", format!("base_{base}"));
        reference.with("ordered", "false").containing([Node::link("eType", "ecore:EClass", format!("{UML}#//{base}"))])
    });
    let tags = definition.tags.iter().copied().chain(stereotype.added_tags()).map(|(name, ty)| {
        let attribute =
            Node::typed("eStructuralFeatures", "ecore:EAttribute", &format!("{id}_{name}")).with("name", name);
        let attribute = attribute.with_all(if ty.is_list() {
            vec![("unique", "false"), ("upperBound", "-1")]
        } else {
            vec![("ordered", "false")]
        });
        match ty {
            Type::Choice(enumeration) => attribute.with("eType", format!("_E{}", enumeration.name)),
            _ => attribute.containing([Node::link(
                "eType",
                "ecore:EDataType",
                format!("http://www.eclipse.org/uml2/5.0.0/Types#//{}", primitive(ty)),
            )]),
        }
    });
    let parent = definition.parent.map(|parent| format!("_E{}", parent.name()));
    ecore_classifier("ecore:EClass", stereotype.name())
        .with_all(stereotype.is_abstract().then_some(("abstract", "true")))
        .with_all(parent.as_deref().map(|parent| ("eSuperTypes", parent)))
        .containing(bases.chain(tags))
}

fn ecore_enumeration(Enumeration { name, literals }: &Enumeration) -> Node {
    let literals = literals.iter().enumerate().map(|(value, literal)| {
        // A name must be an identifier, and the literal is what gets saved.
        let identifier =
            if literal.contains('-') { format!("_{}", literal.replace('-', "")) } else { (*literal).into() };
        let node = Node::typed("eLiterals", "ecore:EEnumLiteral", &format!("_E{name}_{value}"));
        node.with("name", identifier).with("value", value.to_string()).with("literal", *literal)
    });
    ecore_classifier("ecore:EEnum", name).containing(literals)
}

/// Returns an Ecore classifier, which refers to the element of the profile that it defines.
fn ecore_classifier(kind: &str, name: &str) -> Node {
    let origin = annotation(&format!("_E{name}_origin")).with("references", format!("_{name}"));
    Node::typed("eClassifiers", kind, &format!("_E{name}")).with("name", name).containing([origin])
}

fn annotation(id: &str) -> Node {
    Node::typed("eAnnotations", "ecore:EAnnotation", id).with("source", ANNOTATION)
}

fn comment(owner: &str, text: &str) -> Node {
    Node::typed("ownedComment", "uml:Comment", &format!("{owner}_comment"))
        .with("annotatedElement", owner)
        .containing([Node::new("body").saying(text)])
}

fn metaclass(feature: &str, name: &str) -> Node {
    Node::link(feature, "uml:Class", format!("{METAMODEL}#{name}"))
}

fn primitive(ty: Type) -> &'static str {
    match ty {
        Type::Boolean => "Boolean",
        Type::Integer | Type::Integers => "Integer",
        Type::Text | Type::Texts | Type::Choice(_) => "String",
    }
}
