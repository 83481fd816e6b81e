# Used with frameworks.yml. It is apart because it asks for tensorflow-text, which would bring a second TensorFlow.
name: keras-hub
dependencies:
  - pip:
      - keras-hub >=0.32,<0.33
