package catalog

import (
	"slices"
	"strings"
)

// The codes and their models are those of PaddleOCR 3.7's lang.

// v6Languages are Chinese, English, Japanese, and those that are written in Latin letters.
const v6Languages = `ch chinese_cht en japan french german
	af az bs ca cs cy da de es et eu fi fr ga gl hr hu id is it ku la lb lt lv mi ms mt nl no oc pl pt qu rm ro
	rs_latin sk sl sq sv sw tl tr uz vi`

// script is the models for languages that PP-OCRv6 does not read.
type script struct{ det, rec, languages string }

const serverDet = "PP-OCRv5_server_det"

var scripts = []script{
	{serverDet, "latin_PP-OCRv5_mobile_rec", "pi"},
	{serverDet, "eslav_PP-OCRv5_mobile_rec", "ru be uk"},
	{serverDet, "arabic_PP-OCRv5_mobile_rec", "ar fa ug ur ps sd bal"},
	{serverDet, "cyrillic_PP-OCRv5_mobile_rec", `rs_cyrillic bg mn abq ady kbd ava dar inh che lbe lez tab
		kk ky tg mk tt cv ba mhr mo udm kv os bua xal tyv sah kaa`},
	{serverDet, "devanagari_PP-OCRv5_mobile_rec", "hi mr ne bh mai ang bho mah sck new gom sa bgc"},
	{serverDet, "korean_PP-OCRv5_mobile_rec", "korean"},
	{serverDet, "th_PP-OCRv5_mobile_rec", "th"},
	{serverDet, "el_PP-OCRv5_mobile_rec", "el"},
	{serverDet, "ta_PP-OCRv5_mobile_rec", "ta"},
	{serverDet, "te_PP-OCRv5_mobile_rec", "te"},
	{"PP-OCRv3_mobile_det", "ka_PP-OCRv3_mobile_rec", "ka"},
}

var caveats = map[string]string{
	"vi": "PP-OCRv6 lacks most Vietnamese vowels with tone marks, and reads them as other letters or not at all",
	"ka": "in PaddleOCR's codes, ka is Kannada, and not Georgian",
}

func listed(languages, code string) bool { return slices.Contains(strings.Fields(languages), code) }
