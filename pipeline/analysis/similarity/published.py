"""The nearest and second nearest neighbours that Ormandy, Ibrahim and Dobson found in MIMIC-III, by their table.

Table 3 is of drugs alone, and Table 4 of drugs and ICD-9 categories together.
"""

PUBLISHED = {
    3: {
        "Potassium Chloride": ("Magnesium Sulfate", "Calcium Gluconate"),
        "Morphine Sulfate": ("Acetaminophen", "Oxycodone-Acetaminophen"),
        "Docusate Sodium": ("Sodium Chloride 0.9% Flush", "Acetaminophen"),
        "Calcium Gluconate": ("Potassium Chloride", "Magnesium Sulfate"),
        "Aspirin": ("Simvastatin", "Atorvastatin"),
        "Metoclopramide": ("Ranitidine", "Nitroglycerin"),
        "Amiodarone HCl": ("D5W (EXCEL BAG)", "Phenylephrine HCl"),
        "Heparin Sodium": ("Warfarin", "Ibuprofen"),
    },
    4: {
        "Bisacodyl": ("Docusate Sodium", "Morphine Sulfate"),
        "Calcium Gluconate": ("SW", "D5W"),
        "Acetaminophen": ("Meperidine", "Morphine Sulfate"),
        "Insulin": ("250", "Tamsulosin HCl"),
        "427": ("428", "414"),
        "276": ("530", "790"),
        "401": ("746", "272"),
        "Aspirin": ("Clopidogrel Bisulfate", "414"),
        "Pantoprazole Sodium": ("Iso-Osmotic Sodium Chloride", "Magnesium Sulfate"),
        "Morphine Sulfate": ("Acetaminophen", "Oxycodone-Acetaminophen"),
        "Heparin": ("Guaifenesin", "Senna"),
        "Lorazepam": ("Chlorhexidine Gluconate", "Diphenhydramine HCl"),
        "Metoprolol": ("Cefazolin", "Warfarin"),
        "250": ("Insulin", "414"),
    },
}
