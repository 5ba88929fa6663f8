-- One row a comorbidity: a graver one that replaces it, its weight in each score, and its ICD-9-CM and ICD-10 codes.
-- A code stands for all that begin with it, and a-b for all from a to b.
--   Codes        Quan et al., Medical Care 2005;43:1130-9, tables 1 and 2 (enhanced ICD-9-CM).
--   charlson     Charlson et al., Journal of Chronic Diseases 1987;40:373-83.
--   elixhauser   van Walraven et al., Medical Care 2009;47:626-33. Conditions of weight 0 are not listed.
--   lace         The Charlson weights of van Walraven et al., CMAJ 2010;182:551-7.
SELECT listed.* FROM (
    VALUES
    ('myocardial infarction', NULL, 1, 0, 1, '410 412', 'I21 I22 I252'),
    (
        'congestive heart failure', NULL, 1, 7, 2,
        '39891 40201 40211 40291 40401 40403 40411 40413 40491 40493 4254-4259 428',
        'I099 I110 I130 I132 I255 I420 I425-I429 I43 I50 P290'
    ),
    (
        'peripheral vascular disease', NULL, 1, 2, 1,
        '0930 4373 440 441 4431-4439 4471 5571 5579 V434',
        'I70 I71 I731 I738 I739 I771 I790 I792 K551 K558 K559 Z958 Z959'
    ),
    ('cerebrovascular disease', NULL, 1, 0, 1, '36234 430-438', 'G45 G46 H340 I60-I69'),
    ('dementia', NULL, 1, 0, 3, '290 2941 3312', 'F00-F03 F051 G30 G311'),
    (
        'chronic pulmonary disease', NULL, 1, 3, 2,
        '4168 4169 490-505 5064 5081 5088',
        'I278 I279 J40-J47 J60-J67 J684 J701 J703'
    ),
    ('rheumatic disease', NULL, 1, 0, 3, '4465 7100-7104 7140-7142 7148 725', 'M05 M06 M315 M32-M34 M351 M353 M360'),
    ('peptic ulcer disease', NULL, 1, 0, 0, '531-534', 'K25-K28'),
    (
        'mild liver disease', 'moderate or severe liver disease', 1, 0, 2,
        '07022 07023 07032 07033 07044 07054 0706 0709 570 571 5733 5734 5738 5739 V427',
        'B18 K700-K703 K709 K713-K715 K717 K73 K74 K760 K762-K764 K768 K769 Z944'
    ),
    (
        'moderate or severe liver disease', NULL, 3, 0, 4,
        '4560-4562 5722-5728',
        'I850 I859 I864 I982 K704 K711 K721 K729 K765-K767'
    ),
    (
        'diabetes without complication', 'diabetes with complication', 1, 0, 1,
        '2500-2503 2508 2509',
        'E100-E101 E106 E108-E109 E110-E111 E116 E118-E119 E120-E121 E126 E128-E129 E130-E131 E136 E138-E139'
        || ' E140-E141 E146 E148-E149'
    ),
    (
        'diabetes with complication', NULL, 2, 0, 2,
        '2504-2507',
        'E102-E105 E107 E112-E115 E117 E122-E125 E127 E132-E135 E137 E142-E145 E147'
    ),
    ('paralysis', NULL, 2, 7, 0, '3341 342 343 3440-3446 3449', 'G041 G114 G801 G802 G81 G82 G830-G834 G839'),
    (
        'renal disease', NULL, 2, 0, 0,
        '40301 40311 40391 40402 40403 40412 40413 40492 40493 582 5830-5837 585 586 5880 V420 V451 V56',
        'I120 I131 N032-N037 N052-N057 N18 N19 N250 Z490-Z492 Z940 Z992'
    ),
    (
        'any malignancy', 'metastatic cancer', 2, 0, 2,
        '140-172 174-195 200-208 2386',
        'C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C81-C85 C88 C90-C97'
    ),
    ('metastatic cancer', NULL, 6, 12, 6, '196-199', 'C77-C80'),
    ('AIDS or HIV', NULL, 6, 0, 4, '042-044', 'B20-B22 B24'),
    (
        'cardiac arrhythmia', NULL, 0, 5, 0,
        '4260 42610 42612 42613 4267 4269 4270-4274 4276-4279 7850 99601 99604 V450 V533',
        'I441-I443 I456 I459 I47-I49 R000 R001 R008 T821 Z450 Z950'
    ),
    (
        'valvular disease', NULL, 0, -1, 0,
        '0932 394-397 424 7463-7466 V422 V433',
        'A520 I05-I08 I091 I098 I34-I39 Q230-Q233 Z952-Z954'
    ),
    ('pulmonary circulation disorder', NULL, 0, 4, 0, '4150 4151 416 4170 4178 4179', 'I26 I27 I280 I288 I289'),
    (
        'other neurological disorder', NULL, 0, 6, 0,
        '3319 3320 3321 3334 3335 33392 334 335 3362 340 341 345 3481 3483 7803 7843',
        'G10-G13 G20-G22 G254 G255 G312 G318 G319 G32 G35-G37 G40 G41 G931 G934 R470 R56'
    ),
    (
        'renal failure', NULL, 0, 5, 0,
        '40301 40311 40391 40402 40403 40412 40413 40492 40493 585 586 5880 V420 V451 V56',
        'I120 I131 N18 N19 N250 Z490-Z492 Z940 Z992'
    ),
    (
        'liver disease', NULL, 0, 11, 0,
        '07022 07023 07032 07033 07044 07054 0706 0709 4560-4562 570 571 5722-5728 5733 5734 5738 5739 V427',
        'B18 I85 I864 I982 K70 K711 K713-K715 K717 K72-K74 K760 K762-K769 Z944'
    ),
    ('lymphoma', NULL, 0, 9, 0, '200-202 2030 2386', 'C81-C85 C88 C900 C902 C96'),
    (
        'solid tumour', 'metastatic cancer', 0, 4, 0,
        '140-172 174-195',
        'C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C97'
    ),
    ('coagulopathy', NULL, 0, 3, 0, '286 2871 2873-2875', 'D65-D68 D691 D693-D696'),
    ('obesity', NULL, 0, -4, 0, '2780', 'E66'),
    ('weight loss', NULL, 0, 6, 0, '260-263 7832 7994', 'E40-E46 R634 R64'),
    ('fluid or electrolyte disorder', NULL, 0, 5, 0, '2536 276', 'E222 E86 E87'),
    ('blood loss anaemia', NULL, 0, -2, 0, '2800', 'D500'),
    ('deficiency anaemia', NULL, 0, -2, 0, '2801-2809 281', 'D508 D509 D51-D53'),
    ('drug abuse', NULL, 0, -7, 0, '292 304 3052-3059 V6542', 'F11-F16 F18 F19 Z715 Z722'),
    ('depression', NULL, 0, -3, 0, '2962 2963 2965 3004 309 311', 'F204 F313-F315 F32 F33 F341 F412 F432')
) AS listed (condition, replaced_by, charlson, elixhauser, lace, icd9, icd10)
