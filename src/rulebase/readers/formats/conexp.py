"""Concept Explorer's XML, which is also found under the names .cxt and .ctx."""

from rulebase._core.arrays import ragged
from rulebase._core.messages import InputError
from rulebase.readers.file import DataFile
from rulebase.readers.job import Job
from rulebase.readers.reshape import from_context
from rulebase.readers.table import Finished


def recognises(file: DataFile) -> bool:
    return file.head.lstrip().startswith("<") and "<ConceptualSystem" in file.head


def read(file: DataFile, job: Job) -> Finished:
    from xml.etree import ElementTree

    try:
        contexts = ElementTree.fromstring(file.text.lstrip()).findall("Contexts/Context")
    except ElementTree.ParseError as error:
        raise InputError(f"The XML is damaged: {error}.") from None
    if len(contexts) != 1:
        raise InputError(f"The file holds {len(contexts)} contexts. Export one by itself.")
    attributes, objects = contexts[0].findall("Attributes/Attribute"), contexts[0].findall("Objects/Object")
    position = {attribute.get("Identifier"): at for at, attribute in enumerate(attributes)}
    try:
        rows = [[position[has.get("AttributeIdentifier")] for has in each.iter("HasAttribute")] for each in objects]
    except KeyError as error:
        raise InputError(f"An object has the attribute {error}, which the context does not list.") from None
    object_names, attribute_names = (
        [each.findtext("Name", "").strip() for each in elements] for elements in (objects, attributes)
    )
    return from_context("ConExp XML", object_names, attribute_names, ragged(rows))
