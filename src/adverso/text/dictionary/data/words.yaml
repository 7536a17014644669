# Model-written word lists. Items are parted by commas.

# Everyday words that some vocabulary also has as a name. In lower case they are no terms. In capitals they are
# abbreviations, unless the words around them are in capitals too.
plain: >-
  a, about, ace, act, add, after, again, age, aid, aids, aim, air, all, also, am, an, and, any, ape, arc, are, arm, art,
  as, ask, at, bad, bag, ban, bar, bat, be, bed, been, best, bid, big, bit, both, box, but, by, came, can, cap, car,
  care, case, cat, change, charge, chart, child, come, cope, crash, crest, cup, cut, dad, date, day, did, die, dip, dish,
  do, doe, does, dog, done, dose, down, dress, due, each, ear, eat, end, era, even, eye, face, fact, fad, fame, far,
  fast, fat, fed, few, find, fine, first, fish, five, for, four, from, gap, gas, gave, get, gist, give, go, good, got,
  had, ham, hand, has, hat, have, he, head, help, her, here, hi, high, him, hip, his, hit, home, hope, hot, how, ice, if,
  ill, in, into, is, it, its, lab, lad, lamb, large, last, late, lead, led, left, leg, leopard, less, let, life, like,
  lip, long, low, mad, made, make, man, many, map, mat, may, me, mean, men, met, mild, mine, more, most, much, my, name,
  near, net, new, next, nine, no, none, nor, not, note, now, of, off, oh, old, on, once, one, only, or, other, our, out,
  over, own, pad, pan, part, past, pat, pen, per, pet, pin, plan, poems, pop, pots, put, ran, rat, red, rest, right, rod,
  run, sad, safe, said, same, sat, saw, say, see, seen, set, she, short, side, sit, six, so, some, son, soon, stop,
  such, take, tan, tap, tar, tea, ten, test, than, that, the, their, them, then, there, they, this, three, time, tip,
  tips, to, today, toe, told, tomorrow, too, top, total, try, two, up, us, use, used, very, via, was, way, we, week,
  well, went, were, wet, what, when, who, why, will, with, year, yes, yet, you

# Plain words that are taken for abbreviations however a dictionary spells them.
acronyms: aids, all, crest, dress, gist, hit, ten

# Among capitals, a plain word is an abbreviation only between one that `introduces` and a mark or one that `closes`.
introduces: >-
  developed, developing, diagnosed with, diagnosis of, history of, h/o, hx of, evidence of, signs of, suspected,
  possible, probable, confirmed, concern for, consistent with, suspicious for, negative for, positive for, admitted with,
  admitted for, treated for, rule out, r/o, induced, associated, complicated by, caused, denies, sjs or, sjs and, has,
  had, no
closes: after, due, from, secondary, following, caused, induced, while, since, was, is, with, syndrome, in 19, in 20

# A plain word before one of these is a number, even in capitals.
counted: >-
  tablet, tab, pill, capsule, dose, drop, puff, unit, mg, ml, milligram, gram, minute, hour, day, week, month, year,
  time, percent, pound, patient, cigarette, out of

# In brackets after a term, these are not its abbreviation.
never_defined: >-
  iv, im, po, sc, sq, sl, pr, ip, qd, od, bd, bid, tid, tds, qid, qn, qhs, prn, ii, iii, vi, or, ci, rr, hr, sd, no, yes,
  mild, left, fig, new, old, oral

# American>British. Each also works the other way.
spellings: >-
  emia>aemia, emic>aemic, hemo>haemo, hema>haema, edema>oedema, esophag>oesophag, rrhea>rrhoea, pnea>pnoea,
  tumor>tumour, estrogen>oestrogen, estradiol>oestradiol, esthesia>aesthesia, celiac>coeliac, gynec>gynaec, fecal>faecal,
  sulfa>sulpha, behavior>behaviour, ization>isation, leukop>leucop, leukoc>leucoc

# Plurals and singulars that differ by more than an s.
endings: >-
  sh>shes, ch>ches, ss>sses, x>xes, sis>ses, oses>osis, ty>ties, hy>hies, gy>gies, ry>ries, my>mies, cy>cies, sy>sies,
  py>pies, ties>ty, hies>hy, gies>gy, uries>ury, cies>cy, bus>bi, bolus>boli, culus>culi, itis>itides, ula>ulae,
  ulla>ullae, chiae>chia

# A condition of one word is also found as its adjective.
adjectives: >-
  tension>tensive, emia>emic, penia>penic, toxicity>toxic, cardia>cardic, uria>uric, kinesia>kinetic, tonia>tonic,
  plegia>plegic, phrenia>phrenic, pnea>pneic, pnoea>pnoeic, rrhosis>rrhotic, chosis>chotic, ataxia>ataxic, oxia>oxic,
  thermia>thermic, lepsy>leptic, asthma>asthmatic, cholestasis>cholestatic, thyroidism>thyroid

# Before one of our terms, these leave its mark as a reaction unchanged.
modifiers: >-
  acute, severe, mild, moderate, persistent, recurrent, transient, generalized, generalised, diffuse, gross, microscopic,
  low-grade, high, visual, auditory, facial, proximal, palpable, cutaneous, intrahepatic, sensorineural, nonproductive,
  clonic, tonic-clonic, bilateral, 急性, 重度, 轻度, 中度

# Built-in phrases that are no mention, and hide the term inside them.
hiding: >-
  stroke volume, stroke unit, stroke team, stroke scale, pain clinic, pain scale, pain score, pain team, pain free,
  pain management, pain medication, pain killer, pain relief, pain control, st depression, st segment depression,
  shock wave, heat shock, cancer center, cancer centre, cancer screening, cancer antigen, tumor marker, tumour marker,
  tumor board, tumor necrosis factor, tumour necrosis factor, necrosis factor, bleeding time, infection control,
  diabetes clinic, heart failure clinic, cough syrup, cough reflex, fall risk, fall precautions, risk of falls,
  seizure precautions, seizure free, coma scale, coma score, insulin level, insulin like, insulin sensitivity,
  digoxin level, hepatitis panel, hepatitis b surface, hepatitis b core, hepatitis serology, hiv test, tb test,
  allergy list, rheumatoid factor, lupus anticoagulant, vitamin d level, vitamin b12 level, dopamine receptor,
  estrogen receptor, progesterone receptor, antibiotic susceptibility, antibiotic resistance, methicillin resistant,
  vancomycin resistant, platelet factor, 肿瘤科, 肿瘤医院, 肿瘤内科, 肿瘤标志物, 肿瘤标记物, 肿瘤坏死因子, 癌胚抗原, 感染科, 疼痛科,
  疼痛评分, 发热门诊, 胸痛中心, 卒中中心, 结核菌素, 出血时间, 出血量, 胰岛素抗体, 胰岛素释放试验, 青霉素皮试, 乙肝五项, 乙肝两对半,
  乙肝表面抗原, 乙肝表面抗体, 乙肝疫苗, 丙肝抗体, 类风湿因子, 肺炎支原体, 肺炎克雷伯, 肺炎链球菌, 高血压药, 抗感染, 抗肿瘤, 抗过敏,
  抗抑郁, 抗癫痫, 抗结核, 抗休克, 抗心律失常, 抗血栓, 癌旁, 雌激素受体, 心脏起搏点

# Names in the packages that a note nearly always means otherwise: everyday words, laboratory tests, foods. The last
# line has those to which the package gives another substance's DrugBank id.
package_noise: >-
  water, oxygen, glucose, sodium, potassium, calcium, magnesium, chloride, creatinine, cholesterol, hemoglobin,
  haemoglobin, alanine, alkaline phosphatase, cortisol, creatine, phosphorus, phosphate, prothrombin, lactic acid,
  carbon dioxide, carbon monoxide, procalcitonin, serotonin, luminal, thrombin, fibrin, fibrinogen, copper, amino acid,
  glycine, protein c, protein s, acetate, tyrosine, tryptophan, cotton, nitrite, sucrose, yeast, homocysteine, hydrogen,
  nitrogen, thyroglobulin, thyrotropin, plasminogen, silver, serine, methenamine silver, saccharomyces cerevisiae,
  casein, butyrylcholinesterase, glutamic acid, chlorine, aluminum, hematoxylin, candida albicans, methylmalonic acid,
  potassium hydroxide, formic acid, porphobilinogen, adenine, methionine, cadmium, cytochrome c, titanium, leucine,
  poultry, cysteine, amber, lactose, arabinose, clostridium botulinum, carbonate ion, streptococcus salivarius, natural
  killer cells, pancreatic polypeptide, house dust, wheat, lobster, generic, aspergillus flavus, listeria monocytogenes,
  retina, lysine, olive oil, acetylcholine, histamine, bradykinin, choline, arginine, folate, dehydroepiandrosterone
  sulfate, parathyroid hormone, albumin, ferritin, ammonia, uric acid, bilirubin, troponin, lactate, bicarbonate, ether,
  coffee, honey, ginger, garlic, orange, apple, lemon, chicken, peanut, shrimp, almond, banana, tomato, potato, onion,
  rabbit, horse, tobacco, alcohol, formaldehyde, paraffin, cobalt, nickel, platinum, vitamin b, control, balance,
  injury, illness, death, allergy, allergies, drug allergy, drug allergies, food allergy, adverse effect, aspiration,
  low density, dullness, old age, lids, escherichia coli, alcohol use, antinuclear antibodies, anti-nuclear antibodies,
  infectious disease, nausea and vomiting, nausea with vomiting, wound, unresponsive, hypertonic,
  adenine nucleotides, aspartic acid, erbumine, gaviscon, hydroxyquinolines, pregnanolone
