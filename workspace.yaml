load_from:
  - python_module:
      module_name: ehrvec.assets
      location_name: ehrvec
