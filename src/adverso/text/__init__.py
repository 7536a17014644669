"""Notes in; sections, sentences, mentions, their assertions and FHIR resources out."""
