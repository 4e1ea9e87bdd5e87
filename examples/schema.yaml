person:
  $description: A person's name, without titles
  works for:
    $description: The person is employed by the organization, or leads it
    $tail: organization
organization:
  $description: A company, institution or public body
  based in: {$tail: place}
  acquired: {$tail: organization}
