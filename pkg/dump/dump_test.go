package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

// seen notes each visit as Kind/name.
type seen []string

func (s *seen) Object(o Object) error {
	*s = append(*s, o.Kind+"/"+o.Name)
	return nil
}

func (s *seen) EmptyList(o Object) { *s = append(*s, o.Kind+"/") }

const (
	list = `apiVersion: v1
items:
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: a
  data:
    text: |
      ---
      items:
      - kind: Trap

# A comment at the margin
-
  apiVersion: v1
  kind: Namespace
  metadata: {name: b}
kind: List
metadata:
  resourceVersion: ""
`
	yamlA = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	yamlB = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: b\n"
	jsonA = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`
	jsonB = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"b"}}`
)

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var forms = map[string]string{
	"a List":                  list,
	"CRLF":                    strings.ReplaceAll(list, "\n", "\r\n"),
	"a byte order mark":       "\ufeff" + list,
	"PowerShell's UTF-16":     utf16(strings.ReplaceAll(list, "\n", "\r\n"), unicode.LittleEndian),
	"big-endian JSON":         utf16(jsonA+jsonB, unicode.BigEndian),
	"a Windows code page":     "# caf\xe9\n" + list,
	"documents":               "%YAML 1.1\n---\n" + yamlA + "--- # next\n---\n" + yamlB + "...\n",
	"joined files with marks": "\ufeff" + yamlA + "\ufeff---\n" + yamlB,
	"indented items":          "kind: List\napiVersion: v1\nitems:\n  - " + jsonA + "\n  - " + jsonB,
	"flow items":              "---\n{kind: List, apiVersion: v1, items: [" + jsonA + ", " + jsonB + "]}",
	"an anchor":               "kind: List\napiVersion: v1\nitems:\n- {apiVersion: &v v1, kind: ConfigMap, metadata: {name: a}}\n- {apiVersion: *v, kind: Namespace, metadata: {name: b}}",
	"a YAML sequence":         "- " + jsonA + "\n- " + jsonB,
	"a JSON List":             `{"apiVersion":"v1","items":[` + jsonA + "," + jsonB + `],"kind":"List"}`,
	"JSON lines":              jsonA + "\n" + jsonB + "\n",
	"a JSON array":            " [" + jsonA + "," + jsonB + "]",
	"items without a kind":    `{"kind":"ConfigMapList","apiVersion":"v1","items":[{"metadata":{"name":"a"}}]}{"items":[{"metadata":{"name":"b"}}],"apiVersion":"v1","kind":"NamespaceList"}`,
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			var got seen
			require.NoError(t, Read(strings.NewReader(text), &got))
			assert.Equal(t, seen{"ConfigMap/a", "Namespace/b"}, got)
		})
	}
}

func TestAnEmptyListTellsItsKind(t *testing.T) {
	var got seen
	require.NoError(t, Read(strings.NewReader("apiVersion: v1\nitems: []\nkind: ConfigMapList\n---\napiVersion: v1\nitems: []\nkind: List\n---\napiVersion: v1\nitems: null\nkind: SecretList"), &got))
	assert.Equal(t, seen{"ConfigMap/", "Secret/"}, got)
}

func longList(items int) string {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nitems:\n")
	for i := range items {
		fmt.Fprintf(&text, "- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: n%d\n    finalizers:\n    - x\n", i)
	}
	return text.String() + "kind: List\n"
}

// visitFunc is a Visitor that ignores empty lists.
type visitFunc func(Object) error

func (f visitFunc) Object(o Object) error { return f(o) }
func (visitFunc) EmptyList(Object)        {}

func TestALongListIsVisitedInOrderWhileItIsRead(t *testing.T) {
	const items = 15000
	text := longList(items)
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	for _, text := range []string{text, string(asJSON)} {
		reader, visits := strings.NewReader(text), 0
		require.NoError(t, Read(reader, visitFunc(func(o Object) error {
			require.Equal(t, fmt.Sprint("n", visits), o.Name)
			if visits++; visits == 1 {
				assert.Greater(t, reader.Len(), len(text)/3, "the first item came only near the end")
			}
			return nil
		})))
		assert.Equal(t, items, visits)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"empty":              {"", "no Kubernetes object"},
		"a table":            {"NAME  AGE\nshop  3d\n", "no Kubernetes object"},
		"an archive":         {"\x1f\x8b\x08\x00\x00", "not YAML or JSON"},
		"cut YAML":           {strings.Split(list, "kind: List")[0], "cut short"},
		"cut JSON":           {`{"items":[` + jsonA + `,{"kind":`, "unexpected end"},
		"cut after an item":  {`{"items":[` + jsonA, "unexpected end"},
		"broken JSON":        {`{"items":[` + jsonA + `,oops]}`, "invalid character"},
		"broken late":        {strings.Replace(longList(2000), "name: n1500\n", "name: a: b\n", 1), "line 9006"},
		"joined without ---": {yamlA + yamlB, "already set"},
		"two Lists, too":     {list + list, "already set"},
		"one page":           {`{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"continue":"x"},"items":[]}`, "one page"},
		"a wrong type":       {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: [x]}", "labels"},
		"an item of no kind": {"apiVersion: v1\nkind: List\nitems:\n- metadata: {name: a}", "no apiVersion or no kind"},
		"items of no list":   {"apiVersion: v1\nkind: List\nitems: 3", "not a sequence"},
		"an alias bomb":      {aliasBomb(), "aliasing"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.ErrorContains(t, Read(strings.NewReader(c.text), &seen{}), c.want)
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat(string(e), len(buffer)/len(e)+1)[:max(len(buffer)/len(e), 1)*len(e)]), nil
}

func TestAnEndlessObjectIsRefused(t *testing.T) {
	for start, rest := range map[string]endless{"a: ": "x", "a: |\n": " x\n", "items:\n- a: |\n": "    x\n", `{"a":"`: "x", `{"items":["`: "x"} {
		assert.ErrorIs(t, Read(io.MultiReader(strings.NewReader(start), rest), &seen{}), errTooLarge, start)
	}
}

func TestAVisitorsErrorNamesTheObject(t *testing.T) {
	err := Read(strings.NewReader(list), visitFunc(func(Object) error { return errors.New("no") }))
	assert.ErrorContains(t, err, `ConfigMap "a": no`)
}

func TestAMustGather(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	write("pods/x/logs/current.log", "{broken: [")
	write("etcd_info/members.json", `[{"id": 1, "kind": 2}]`)
	write("empty.yaml", "")
	write("failed.yaml", "error: the server has no such resource type")
	write("._a.yaml", "\x00\x05")
	_, err := ReadPath(root, &seen{})
	require.ErrorContains(t, err, "no .yaml, .yml or .json file in this folder")

	write("namespaces/east/a.YAML", yamlA)
	write("z.yaml/b.json", jsonB)
	var got seen
	written, err := ReadPath(root, &got)
	require.NoError(t, err)
	assert.Equal(t, seen{"ConfigMap/a", "Namespace/b"}, got)
	assert.False(t, written.IsZero())

	write("broken.yaml", "a: b: c")
	_, err = ReadPath(root, &seen{})
	assert.ErrorContains(t, err, "broken.yaml: yaml:")
	_, err = ReadPath(filepath.Join(root, "missing"), &seen{})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func FuzzRead(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = Read(strings.NewReader(text), visitFunc(func(o Object) error {
			require.NotEmpty(t, o.Kind)
			require.True(t, json.Valid(o.JSON))
			return nil
		}))
	})
}

// FuzzSplit checks that no text within an object, written as kubectl writes it, can fool the splitter.
func FuzzSplit(f *testing.F) {
	for _, text := range []string{list, "---", "\n- a", "x\n...\n", "%a\n", strings.Repeat("a long line - ", 20), "a\u2028b\n- c"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		item := fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"text":%s}`, quoted)
		written, err := yaml.JSONToYAML([]byte(`{"apiVersion":"v1","kind":"List","items":[` + item + "," + item + `]}`))
		var whole struct{ Items []json.RawMessage }
		if err != nil || yaml.Unmarshal(written, &whole) != nil {
			t.Skip("the library cannot write or read this")
		}
		var got []json.RawMessage
		require.NoError(t, Read(bytes.NewReader(written), visitFunc(func(o Object) error {
			got = append(got, o.JSON)
			return nil
		})))
		require.Equal(t, whole.Items, got)
	})
}
